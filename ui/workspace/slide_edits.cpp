#include "ui/workspace/slide_edits.h"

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
        !workspace.currentKind().hasSidebar && (view.page != "training" || !view.training.model.empty()))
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

void turnSlide(Workspace& workspace, int direction)
{
    const Index wanted = workspace.lesson().index() + direction;
    if (wanted == std::ssize(workspace.scene().slides) && !workspace.scene().next.empty() && !workspace.isWriting())
        emit workspace.document().openRequested({workspace.scene().next});
    else
        workspace.showSlide(wanted);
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

} // namespace shardscope
