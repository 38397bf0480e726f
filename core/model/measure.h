#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// The unit in which a model's tensors can be added up, given what is known of them.
class Measure {
public:
    /// `assumed` is for tensors of unknown type. By default it is f32, in which MindSpore keeps trained weights.
    explicit Measure(std::optional<DType> assumed = {});

    /// Takes note of one more tensor that is to be measured.
    void count(const TensorType& tensor);

    /// Without shapes every tensor counts as 1.
    bool inBytes() const { return m_inBytes; }
    /// 0 for a tensor whose shape alone is unknown.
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
