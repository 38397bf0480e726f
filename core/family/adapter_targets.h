#pragma once

#include "core/family/degrees.h"
#include "core/family/families.h"

#include <memory>

namespace shardscope {

/// Whether the row is the matrix of a linear layer. Experts and routers are not.
bool isLinearRow(const WeightRow& row);

/// The modules to which a MindFormers job gives a LoRA adapter.
class AdapterTargets {
public:
    /// Throws InputError for a pattern that cannot be read.
    explicit AdapterTargets(const Job& job);

    /// `weight` is the name of one of the row's weights.
    bool adapts(const WeightRow& row, std::string_view weight) const;
    /// Says that the patterns match nothing.
    InputError noMatch() const;

private:
    struct Patterns;

    std::shared_ptr<const Patterns> m_patterns;
    std::string m_targets;
    bool m_dynamic;
};

} // namespace shardscope
