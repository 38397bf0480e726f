#include "core/pairing/model_pair.h"
#include "core/pairing/convert_advice.h"
#include "core/pairing/forms.h"
#include <algorithm>
#include <set>

namespace shardscope {

ModelPair::ModelPair(const std::shared_ptr<const ShardedModel>& from, std::shared_ptr<const ShardedModel> to,
                     const TensorMapping& mapping, const Progress& progress)
    : source(sourceFor(from, *to))
    , target(std::move(to))
    , comparison(compare(*source, *target, mapping ? mapping : mappingBetween(*source, *target, false), progress))
{
    if (comparison.rowOrder)
        offerConvert({&*comparison.rowOrder, 1}, *source, target.get());
    // Merged and guessed targets have MindSpore's spellings too. Its converter cannot rename tensors.
    const bool merges = target->wholeKind && target->provenance.isStrategy();
    if (!source->mindspore || (!target->mindspore && !merges && !target->provenance.isByRules()))
        return;
    outcome = converterOutcomeOf(comparison, progress);
    for (auto& [layouts, predicted] : *outcome) {
        if (std::optional<Finding>& error = predicted.refusal ? predicted.refusal : predicted.silentError)
            offerConvert({&*error, 1}, *source, target.get());
    }
}

std::vector<Finding> ModelPair::findings() const
{
    std::vector<Finding> all = readersFindings(*source, *target);
    if (comparison.rowOrder)
        all.emplace_back(*comparison.rowOrder).severity = Severity::Warning;
    return all;
}

const PairOutcome* ModelPair::outcomeOf(const ParameterChange& change) const
{
    return outcome && change.pair() ? &outcome->at(change.pair()) : nullptr;
}

const Finding* ModelPair::errorOf(const ParameterChange& change) const
{
    if (change.misordered)
        return &*comparison.rowOrder;
    const PairOutcome* predicted = outcomeOf(change);
    if (!predicted)
        return change.mismatch();
    if (predicted->refusal)
        return &*predicted->refusal;
    if (predicted->silentError)
        return &*predicted->silentError;
    return nullptr;
}

std::vector<Finding> readersFindings(const ShardedModel& source, const ShardedModel& target)
{
    std::vector<Finding> findings = source.findings;
    const std::set known(findings.begin(), findings.end());
    std::ranges::copy_if(target.findings, std::back_inserter(findings),
                         [&](const Finding& finding) { return !known.contains(finding); });
    for (Finding& finding : findings) {
        if (finding.code == "stage-alone")
            finding.severity = Severity::Error;
    }
    return findings;
}

} // namespace shardscope
