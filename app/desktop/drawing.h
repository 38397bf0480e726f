#pragma once

#include "ui/window/workspace.h"

#include "app/command.h"
#include <QApplication>

namespace shardscope {

/// Starts Qt. Without `onScreen` it needs no display and ignores the desktop's scaling, so pictures come out alike.
std::unique_ptr<QApplication> startQt(bool onScreen);

/// Runs `load` and waits for all the work that it starts. Throws the first failure.
void loadAndWait(Workspace& workspace, const std::function<void()>& load);

/// PATH, TARGET, --weights, --step and --dtype.
Sources sourcesArgument(const Arguments& arguments);

} // namespace shardscope
