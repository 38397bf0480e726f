#pragma once

#include "ui/widgets/labels.h"

#include <QBoxLayout>
#include <QFrame>

namespace shardscope {

/// What the inspector says, from top to bottom. All text is plain.
class Facts {
public:
    /// A small label over a value in code type.
    Facts& value(const QString& label, const QString& value);
    /// Starts a section.
    Facts& heading(const QString& title);
    Facts& paragraph(const QString& text);
    Facts& warning(const QString& text);
    Facts& code(const QStringList& lines);

    QString html(const Theme& theme) const;

private:
    enum class Kind { Label, Code, Heading, Paragraph, Warning };
    QList<std::pair<Kind, QString>> m_items;
};

/// The column on the right of a page: facts about the selection, and widgets below them. It scrolls when it must.
class Inspector : public QFrame {
public:
    Inspector();

    void setFacts(const QString& title, const QString& aside, const Facts& facts);
    /// Below the facts, after a rule.
    void addSection(const QString& title, QWidget* content);
    /// Everything it says, as plain text.
    QString text() const;

protected:
    void changeEvent(QEvent* event) override;

private:
    ElidedLabel* m_title;
    ElidedLabel* m_aside;
    QLabel* m_body;
    QVBoxLayout* m_column;
    Facts m_facts;
};

} // namespace shardscope
