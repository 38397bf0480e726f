#pragma once

#include "ui/widgets/labels.h"
#include "ui/workspace/workspace.h"

#include <QPlainTextEdit>
#include <QPushButton>

namespace shardscope {

/// The caption, and in a lesson the way back and on.
class CaptionBar : public QFrame {
    Q_OBJECT
public:
    /// In a lesson, each action gets a button.
    CaptionBar(Workspace& workspace, const QList<QAction*>& actions);
    ~CaptionBar() override;

    /// A slide shows the caption itself, and has no controls to play with.
    void setAboveSlide(bool above);
    /// Turns the caption into a field until Enter is pressed or the focus leaves.
    void beginEditing();

signals:
    void closeRequested();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void follow();

    Workspace& m_workspace;
    QLabel* m_title = new ElidedLabel(Font::LabelStrong);
    QLabel* m_caption = plainLabel({}, Font::Body);
    QLabel* m_differs = plainLabel({}, Font::LabelStrong, "warning");
    QPlainTextEdit* m_edit = new QPlainTextEdit;
    QWidget* m_transport;
    QWidget* m_buttons = new QWidget;
    QPushButton* m_back = new QPushButton("Back");
    QPushButton* m_next = new QPushButton;
    QPointer<QWidget> m_focusBefore;
    bool m_aboveSlide = false;
};

} // namespace shardscope
