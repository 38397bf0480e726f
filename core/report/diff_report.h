#pragma once

#include "core/pairing/model_pair.h"
#include "core/report/table.h"

namespace shardscope {

/// Parameters that change in the same way, between the same two layouts.
struct ChangeGroup {
    Change change = Change::Same;
    /// How each side splits them, or "none".
    std::string from;
    std::string to;
    /// The same by the names of the axes, where a side's degrees are known.
    std::string fromByAxes;
    std::string toByAxes;
    std::vector<const ParameterChange*> members;
    /// The size of the whole tensors, in the report's measure.
    double amount = 0;
    /// What is wrong with the first member, or null. The other members have an error of the same code.
    const Finding* error = nullptr;
    /// "Other split", followed by what MindSpore does wrong, if anything.
    std::string title;

    /// The first weight, or else the first member.
    const ParameterChange& example() const;
};

/// A conversion, as `diff` and the Convert page show it.
struct ConversionReport {
    /// `assumed` is the type of tensors whose type is unknown.
    explicit ConversionReport(std::shared_ptr<const ModelPair> compared, std::optional<DType> assumed = {});

    std::shared_ptr<const ModelPair> pair;
    Measure measure;
    /// Groups with an error come first. The others follow in the order of Change, and the largest first.
    std::vector<ChangeGroup> groups;
    /// "8 → 4 devices · 1.5 GiB → 2 GiB on the fullest device"
    std::string summary;

    /// The number of the group that has the parameter, and the parameter's place in that group.
    std::optional<std::pair<Index, Index>> find(std::string_view name) const;
};

Table changeGroupTable(const std::shared_ptr<const ConversionReport>& report);
/// Every parameter with its change, for export.
Table changeTable(const std::shared_ptr<const ModelPair>& pair);

} // namespace shardscope
