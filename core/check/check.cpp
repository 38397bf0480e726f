#include "core/check/check.h"

#include "core/check/rules.h"

#include <algorithm>

namespace shardscope {
namespace {

void addReadersFindings(Audit& audit, const Strategy& strategy)
{
    for (const std::vector<Finding>* findings : {&strategy.findings, &strategy.remarks}) {
        for (Finding finding : *findings) {
            // The converter fails on these, although Shardscope reads them.
            if (finding.code == "stage-alone" || finding.code == "suffix-wrong")
                finding.severity = audit.errorIfConverting();
            audit.findings.add(finding);
        }
    }
}

void listLimits(Audit& audit)
{
    const Strategy& source = audit.source;
    const auto shapeless = [](const ParameterChange& change) { return change.pair() && !change.tensor().shape; };
    if (source.parameters.empty()) {
        audit.notChecked.emplace_back("Parameters: this kind of file lists none.");
        return;
    }
    if (audit.comparison ? std::ranges::any_of(audit.comparison->changes, shapeless) : source.tensorSource.empty())
        audit.notChecked.emplace_back(
            "Whether sizes divide: no shapes are known. The weights or a JSON strategy have them.");
    if (!source.weights)
        audit.notChecked.emplace_back(
            "Whether the weights fit the strategy, and whether it lacks frozen weights or the last pipeline stages: "
            "only the weight files show that.");
    else
        audit.notChecked.emplace_back("The weights' values, beyond a few samples: `shardscope verify` reads them all "
                                      "and compares replicas, and `check --crc` tests saved checksums.");
}

} // namespace

Report checkStrategy(const Strategy& source, const Strategy* target, const Progress& progress)
{
    const auto comparison = target ? std::optional(compareStrategies(source, *target, progress)) : std::nullopt;
    Audit audit{.source = source, .comparison = comparison ? &*comparison : nullptr, .progress = progress};
    addReadersFindings(audit, source);
    checkEntries(audit, source);
    listLimits(audit);
    if (source.weights)
        checkWeights(audit);
    if (target) {
        addReadersFindings(audit, *target);
        if (target->format != StrategyFormat::Derived)
            checkEntries(audit, *target);
        checkConversion(audit);
    }
    return {audit.findings.take(), std::move(audit.notChecked)};
}

} // namespace shardscope
