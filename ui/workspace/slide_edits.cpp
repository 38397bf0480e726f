#include "ui/workspace/slide_edits.h"
#include <QMessageBox>
#include <QPushButton>

namespace shardscope {
namespace {

/// An animation that stands at its start is meant to be played.
Slide slideOfView(Workspace& workspace)
{
    Slide slide = workspace.captureView(false)();
    slide.shownTensor->edited = false;
    const Figure figure = workspace.currentPage().figure(slide.time);
    slide.plays = figure.steps > 0 && slide.time == 0;
    slide.expected = figure.trouble() ? figure.trouble()->code : "";
    // These pages do not show the model, which would only make the file large.
    if (const Viewpoint& view = slide.viewpoint;
        !workspace.currentKind().hasSidebar
        && ((view.page != "training" && view.page != "layer") || !view.training.model.empty()))
        slide.source = slide.target = nullptr;
    return slide;
}

bool insertSlide(Workspace& workspace, const Slide& slide)
{
    try {
        workspace.lesson().insert(slide);
        workspace.setWriting(true);
        return true;
    } catch (const InputError& error) {
        emit workspace.document().failed(error.finding);
        return false;
    }
}

} // namespace

void goToSlide(Workspace& workspace, Index index)
{
    const Index current = workspace.lesson().index();
    const Index count = std::ssize(workspace.scene().slides);
    if (index < 0 || index >= count)
        return;
    if (workspace.isWriting() && !placeLooseEdits(workspace)) {
        emit workspace.sceneChanged();
        return;
    }
    // The answer may have added a slide after the current one.
    const Index added = std::ssize(workspace.scene().slides) - count;
    workspace.showSlide(index > current ? index + added : index);
}

void turnSlide(Workspace& workspace, int direction)
{
    const Index wanted = workspace.lesson().index() + direction;
    if (wanted == std::ssize(workspace.scene().slides) && !workspace.scene().next.empty() && !workspace.isWriting())
        emit workspace.nextLessonReached(workspace.scene().next);
    else
        goToSlide(workspace, wanted);
}

void addViewAsSlide(Workspace& workspace)
{
    Slide slide = slideOfView(workspace);
    if (workspace.scene().isLesson() && slide.caption == workspace.lesson().slide()->caption)
        slide.caption.clear();
    if (insertSlide(workspace, slide))
        workspace.adoptView();
}

void addTextSlide(Workspace& workspace)
{
    if (insertSlide(workspace, {.viewpoint = {.page = std::string(textPage)}}))
        workspace.showSlide(workspace.lesson().index());
}

void updateSlide(Workspace& workspace)
{
    workspace.lesson().editSlide("updating a slide", [&](Slide& slide) {
        Slide view = slideOfView(workspace);
        view.title = slide.title;
        view.isCover = slide.isCover;
        if (view.viewpoint.page == slide.viewpoint.page) {
            view.panels = slide.panels;
            view.plays = slide.plays && view.time < workspace.document().player().steps();
            view.until = view.plays && slide.until > view.time ? slide.until : std::nullopt;
        }
        slide = view;
    });
    workspace.adoptView();
}

void deleteSlide(Workspace& workspace)
{
    workspace.lesson().remove();
    workspace.document().setCaption({});
    workspace.showSlide(workspace.lesson().index());
}

void editCaption(Workspace& workspace, const std::string& caption)
{
    if (!workspace.scene().isLesson() || workspace.slideOnScreen() == nullptr || workspace.isViewEdited())
        return workspace.document().editCaption(caption);
    workspace.lesson().editSlide("editing the caption", [&](Slide& slide) { slide.caption = caption; }, true);
    workspace.document().setCaption(caption);
}

bool hasLooseEdits(Workspace& workspace)
{
    return workspace.scene().isLesson()
           && (workspace.isViewEdited() || workspace.document().caption() != workspace.lesson().slide()->caption);
}

bool placeLooseEdits(Workspace& workspace)
{
    if (!hasLooseEdits(workspace))
        return true;
    const Index number = workspace.lesson().index() + 1;
    QMessageBox question(QMessageBox::Question, "Changed slide",
                         QString("What is on screen differs from slide %1. Should the lesson keep it?").arg(number),
                         QMessageBox::Discard | QMessageBox::Cancel, workspace.window());
    question.button(QMessageBox::Discard)->setText("Leave it out");
    QPushButton* update = question.addButton(QString("Update slide %1").arg(number), QMessageBox::AcceptRole);
    const QPushButton* add = question.addButton("Add as a new slide", QMessageBox::AcceptRole);
    question.setDefaultButton(update);
    question.exec();
    if (question.clickedButton() == update)
        updateSlide(workspace);
    else if (question.clickedButton() == add)
        addViewAsSlide(workspace);
    return question.clickedButton() != question.button(QMessageBox::Cancel);
}

} // namespace shardscope
