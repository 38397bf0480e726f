#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// f32, in which MindSpore keeps trained weights. It is assumed wherever no file gives a type.
DType usualType();

/// The unit in which a model's tensors are added up: bytes, or whole tensors if no shape is known.
class Measure {
public:
    /// `assumed` is the type of tensors whose type is unknown. The default is usualType().
    explicit Measure(std::optional<DType> assumed = {});

    /// Call it for every tensor before you measure any.
    void count(const TensorType& tensor);

    /// Without shapes every tensor counts as 1.
    bool inBytes() const { return m_inBytes; }
    /// In bytes, a tensor of unknown shape counts as 0.
    double of(const TensorType& tensor) const;
    /// "1.5 GiB" or "3.25 tensors"
    std::string text(double amount) const;
    /// What is assumed or left out, as a sentence; empty if nothing is.
    std::string caveat() const;

private:
    DType m_assumed;
    bool m_inBytes = false;
    Index m_shapeless = 0;
    bool m_typeAssumed = false;
};

} // namespace shardscope
