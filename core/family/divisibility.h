#pragma once

#include "core/family/architecture.h"
#include "core/family/degrees.h"

namespace shardscope {

struct IndivisibleSize {
    Setting size = Setting::Heads;
    Finding finding;
};

/// An error for each size that its degree does not divide, such as the KV heads.
std::vector<IndivisibleSize> indivisibleSizes(const Architecture& architecture, const Degrees& degrees);

} // namespace shardscope
