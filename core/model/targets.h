#pragma once

#include "core/model/strategy.h"

namespace shardscope {

/// The parameter as one device holds all of it.
Parameter wholeTensor(const Parameter& source);

/// One device that holds the whole of every tensor.
Strategy mergedTarget(const Strategy& source);

} // namespace shardscope
