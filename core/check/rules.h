#pragma once

#include "core/convert/needs.h"
#include "core/model/finding_list.h"

namespace shardscope {

/// What the rules of one check share.
struct Audit {
    const Strategy& source;
    /// Null without a target.
    const Comparison* comparison = nullptr;
    const Progress& progress;
    FindingList findings;
    std::vector<std::string> notChecked;

    /// For what harms only a conversion.
    Severity errorIfConverting() const { return comparison ? Severity::Error : Severity::Warning; }
};

/// Layouts, names, operators and groups: what a strategy shows by itself. For either side.
void checkEntries(Audit& audit, const Strategy& strategy);
/// The source's attached weights against its layouts.
void checkWeights(Audit& audit);
void checkConversion(Audit& audit);

} // namespace shardscope
