#pragma once

#include "core/pairing/comparison.h"

#include <map>

namespace shardscope {

/// What MindSpore's converter would do with one pair of layouts.
struct PairOutcome {
    /// Why the converter raises an error.
    std::optional<Finding> refusal;
    /// Why the converter writes wrong data and reports nothing.
    std::optional<Finding> silentError;
    /// The axes along which rank_list_for_transform asks for more ranks. None if that call raises an error.
    std::optional<std::vector<SubAxis>> gathered;
    /// Whether the converter's last step slices a dimension other than the first.
    bool endsOnStridedSlice = false;
};

/// For every pair of layouts in a comparison.
using ConverterOutcome = std::map<const LayoutPair*, PairOutcome>;

/// Plans each distinct pair of layouts once, as MindSpore does.
ConverterOutcome converterOutcomeOf(const Comparison& comparison, const Progress& progress);

} // namespace shardscope
