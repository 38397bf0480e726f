#pragma once

#include "core/base/workers.h"
#include "core/pairing/mapped_tensor.h"

namespace shardscope {

/// How far the values of a tensor are from those of its source.
struct ValueDistance {
    std::string name;
    Index elements = 0;
    /// The elements whose bits differ.
    Index differing = 0;
    /// The largest absolute difference. It is infinite if only one side has a NaN.
    double largest = 0;
    /// Whether the tensor's replicas are identical.
    bool replicasAgree = true;
    bool isTolerated = false;
};

/// The two must have one shape and type.
ValueDistance distanceBetween(const MappedTensor& source, const StoredTensor& target, ByteMeter& meter);

} // namespace shardscope
