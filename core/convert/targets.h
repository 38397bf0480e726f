#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// The parameter as one device holds all of it.
Parameter wholeTensor(const Parameter& source);

/// One device that holds the whole of every tensor.
Strategy mergedTarget(const Strategy& source);

} // namespace shardscope
