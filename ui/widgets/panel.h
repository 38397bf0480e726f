#pragma once

#include "ui/widgets/labels.h"

#include <QBoxLayout>
#include <QFrame>
#include <QPointer>
#include <QToolButton>

namespace shardscope {

/// A rounded box with a title, a quiet note opposite it, and content below. The user can make it fill its page.
class Panel : public QFrame {
    Q_OBJECT

public:
    explicit Panel(const QString& title, QWidget* content = nullptr);
    /// The heading takes the place of the title and the note.
    explicit Panel(QLayout* heading);

    QString title() const { return m_title->text(); }
    QString note() const { return m_note->text(); }
    void setTitle(const QString& title) { m_title->setText(title); }
    void setNote(const QString& note) { m_note->setText(note); }
    /// Beside the title.
    void addTool(QWidget* tool, int stretch = 0);
    QVBoxLayout* body() const { return m_body; }

    bool isMaximised() const { return m_cover != nullptr; }
    void setMaximised(bool maximised);
    /// Restores the page's maximised panel. If there is none, it maximises the one with the focus, or else the largest.
    static void toggleMaximised(const QWidget& page);

protected:
    void hideEvent(QHideEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void updateButton();

    /// All that the panel shows. It moves to the cover, so the page's own layout never changes.
    QWidget* m_inside = new QWidget;
    /// Lies over the whole page while the panel is maximised.
    QWidget* m_cover = nullptr;
    /// What lies below the cover, and must not get the focus.
    QList<QPointer<QWidget>> m_covered;
    ElidedLabel* m_title = new ElidedLabel(Font::Title);
    ElidedLabel* m_note = new ElidedLabel(Font::Label, "muted", Qt::AlignRight);
    QToolButton* m_maximise = new QToolButton;
    QHBoxLayout* m_header = new QHBoxLayout;
    QVBoxLayout* m_body = new QVBoxLayout(m_inside);
};

} // namespace shardscope
