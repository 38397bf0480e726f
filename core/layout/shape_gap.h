#pragma once

#include "core/base/sizes.h"
#include "core/layout/layout.h"
#include <string>
#include <vector>

namespace shardscope {

/// How two shapes of one tensor differ, and what usually causes that. It is one or two sentences without the last full
/// stop, such as "Dimension 0 differs by 128. That usually comes from a padded vocabulary".
std::string shapeGapText(const Shape& left, const Shape& right);

/// One sentence for each dimension whose last pieces are short, with the length that padding would give.
std::vector<std::string> paddingNotes(const Layout& layout, const Shape& shape);

} // namespace shardscope
