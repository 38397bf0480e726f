#pragma once

#include "ui/workspace/backstage.h"

#include "app/command.h"
#include <QApplication>

namespace shardscope {

/// Starts Qt. Without `onScreen` it needs no display and ignores the desktop's scaling, so pictures come out alike.
std::unique_ptr<QApplication> startQt(bool onScreen);

inline const Option themeOption{"--theme", "NAME", "light or dark"};
const Theme& themeArgument(const Arguments& arguments);

/// PATH, TARGET, --weights, --step and --dtype.
Sources sourcesArgument(const Arguments& arguments);

} // namespace shardscope
