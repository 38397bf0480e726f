#pragma once

#include "core/base/progress.h"

class QWidget;

namespace shardscope {

/// Runs `work` on another thread and returns when it has ended, throwing what it throws. Meanwhile the window is
/// painted but takes no input, and a dialog shows long work and offers to cancel it.
void runModally(QWidget* window, const std::function<void(const Progress&)>& work);

} // namespace shardscope
