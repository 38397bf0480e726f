#pragma once

#include "core/report/facts.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// As many of the facts as fit, without their title.
Drawing drawingOf(const Facts& facts);

} // namespace shardscope
