#pragma once

#include "ui/workspace/backstage.h"

#include "app/command.h"
#include <QApplication>

namespace shardscope {

/// Starts Qt. Without `onScreen` it needs no display and ignores the desktop's scaling, so pictures come out alike.
std::unique_ptr<QApplication> startQt(bool onScreen);

/// PATH, TARGET, --weights, --step and --dtype.
Sources sourcesArgument(const Arguments& arguments);

} // namespace shardscope
