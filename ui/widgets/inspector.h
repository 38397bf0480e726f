#pragma once

#include "core/report/facts.h"
#include "ui/widgets/labels.h"

#include <QBoxLayout>
#include <QFrame>

namespace shardscope {

/// The column on the right of a page: facts about the selection, and widgets below them. It scrolls when it must.
class Inspector : public QFrame {
public:
    Inspector();

    void setFacts(Facts facts);
    /// Below the facts, after a rule. Returns the whole section.
    QWidget* addSection(const QString& title, QWidget* content);
    /// The same, but only the title shows until the user clicks it.
    void addFoldedSection(const QString& title, QWidget* content);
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
