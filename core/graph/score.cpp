#include "core/graph/score.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr double communicationWeight = 400;
constexpr double gradientWeight = 0.001;

/// Any message costs at least as much as a small one.
double withLatency(double bytes)
{
    return bytes == 0 ? 0 : std::max(bytes, 2048.0) + 1024;
}

double sliceBytes(const Sharding& sharding, int elementBytes)
{
    return static_cast<double>(checkedProduct(sharding.largestLocalShape())) * elementBytes;
}

} // namespace

double Score::total() const
{
    return computation + communicationWeight * communication;
}

Score& Score::operator+=(const Score& other)
{
    computation += other.computation;
    forward += other.forward;
    backward += other.backward;
    communication += other.communication;
    return *this;
}

std::optional<Score> operatorScore(Rule::Scoring scoring, const OperatorPlacement& placement,
                                   const std::vector<ScoredTensor>& inputs, int outputElementBytes)
{
    if (scoring == Rule::Scoring::Unknown)
        return std::nullopt;
    const Index devices = placement.mesh.size();
    const bool weightOnly = scoring == Rule::Scoring::Product || scoring == Rule::Scoring::PReLU;
    Score score;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
        const double bytes = sliceBytes(placement.inputs[input], inputs[input].elementBytes);
        score.computation += bytes;
        if (inputs[input].parameter && (input == 1 || !weightOnly)
            && checkedProduct(placement.strategy[input]) < devices)
            score.backward += bytes;
    }
    const Shape& cuts = placement.strategy[0];
    if (scoring == Rule::Scoring::Product && !cuts.empty() && cuts.back() > 1) {
        score.forward = sliceBytes(placement.outputs[0], outputElementBytes);
        score.computation += score.forward;
    }
    // One byte off lets data parallelism win ties.
    if (!cuts.empty() && cuts[0] == devices) {
        const auto lowered = [](double bytes) { return bytes > 1 ? bytes - 1 : bytes; };
        const double both = lowered(score.forward + score.backward);
        score.computation = lowered(score.computation);
        score.forward = lowered(score.forward);
        score.backward = both - score.forward;
    }
    score.communication = withLatency(score.forward) + gradientWeight * score.backward;
    return score;
}

Score edgeScore(const CostScore& elements, int elementBytes)
{
    Score score{.computation = elements.computation * elementBytes,
                .forward = elements.forward * elementBytes,
                .backward = elements.backward * elementBytes};
    score.communication = withLatency(score.forward) + withLatency(score.backward);
    return score;
}

} // namespace shardscope
