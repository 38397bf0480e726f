#pragma once

#include "ui/widgets/labels.h"

#include <QBoxLayout>
#include <QFrame>

namespace shardscope {

/// A rounded box with a title, a quiet note opposite it, and content below.
class Panel : public QFrame {
public:
    explicit Panel(const QString& title, QWidget* content = nullptr);

    QString title() const { return m_title->text(); }
    QString note() const { return m_note->text(); }
    void setTitle(const QString& title) { m_title->setText(title); }
    void setNote(const QString& note) { m_note->setText(note); }
    /// Beside the title.
    void addTool(QWidget* tool, int stretch = 0);
    QVBoxLayout* body() const { return m_body; }

private:
    ElidedLabel* m_title;
    ElidedLabel* m_note;
    QHBoxLayout* m_header;
    QVBoxLayout* m_body;
};

} // namespace shardscope
