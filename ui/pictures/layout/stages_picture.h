#pragma once

#include "core/repair/diagnosis.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// A row for each pipeline stage: what the strategy has of it, beside what the weights have. A lost stage is red.
void paintStageFiles(QPainter& painter, std::span<const StageFiles> stages, const View& view);

} // namespace shardscope
