#pragma once

#include "ui/export/handout.h"
#include "ui/workspace/workspace.h"

namespace shardscope {

/// Runs `load` on the GUI thread, and waits for all the work that it starts. Throws the first failure.
/// It can be called on any thread.
void loadAndWait(Workspace& workspace, const std::function<void()>& load, const Progress& progress = {});

/// The workspace's figure, for any thread.
FigureAt figuresOf(Workspace& workspace, const QStringList& panels = {});

/// Shows each slide of the workspace's scene when it is asked for. It can be called on any thread.
SlideFigures slidesOf(Workspace& workspace, const QStringList& panels, const Progress& progress);

} // namespace shardscope
