#include "core/frameworks/model_pair.h"
#include <algorithm>
#include <set>

namespace shardscope {

ModelPair::ModelPair(std::shared_ptr<const ShardedModel> from, std::shared_ptr<const ShardedModel> to,
                     const TensorMapping& mapping, const Progress& progress)
    : source(std::move(from))
    , target(std::move(to))
    , comparison(compare(*source, *target, mapping, progress))
{
    // Merged and guessed targets have MindSpore's spellings too.
    if (source->mindspore && (target->mindspore || target->origin == Origin::Merged || target->origin == Origin::Guess))
        prediction = predictMindSpore(comparison, progress);
}

const PairPrediction* ModelPair::predictionFor(const ParameterChange& change) const
{
    return prediction && change.pair() ? &prediction->at(change.pair()) : nullptr;
}

const Finding* ModelPair::errorOf(const ParameterChange& change) const
{
    const PairPrediction* predicted = predictionFor(change);
    if (!predicted)
        return change.mismatch();
    return predicted->refusal ? &*predicted->refusal : predicted->silentError ? &*predicted->silentError : nullptr;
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
