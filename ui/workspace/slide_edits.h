#pragma once

#include "ui/workspace/workspace.h"

namespace shardscope {

// What a lesson's author and reader do with its slides. Failures go to Document::failed.

/// While a lesson is being written, this first asks where loose edits belong.
void goToSlide(Workspace& workspace, Index index);
/// To the slide before or after. After the last slide comes the next lesson.
void turnSlide(Workspace& workspace, int direction);

void addViewAsSlide(Workspace& workspace);
void addTextSlide(Workspace& workspace);
/// The current slide takes the view, and keeps its title.
void updateSlide(Workspace& workspace);
void deleteSlide(Workspace& workspace);
/// The caption of the slide, or that of the view once the view is no longer the slide.
void editCaption(Workspace& workspace, const std::string& caption);

/// Whether a lesson is open, and the screen has edits that are in none of its slides.
bool hasLooseEdits(Workspace& workspace);
/// Asks where those edits belong. False if the user cancels.
bool placeLooseEdits(Workspace& workspace);

} // namespace shardscope
