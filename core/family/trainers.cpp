#include "core/family/trainers.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace shardscope {
namespace {

enum class ExpertCut { Never, WithTp, Freely };

/// Every trainer takes the devices of ep × etp from those of a stage. They differ in which ones they can use.
struct ExpertRule {
    Trainer trainer;
    std::string_view name;
    bool usesCp;
    /// If false, it uses only the part of dp over which weights are sharded.
    bool usesReplicas;
    ExpertCut cut;
};

constexpr std::array expertRules{
    ExpertRule{Trainer::Megatron, "Megatron", true, true, ExpertCut::Freely},
    ExpertRule{Trainer::Torchtitan, "torchtitan 0.2", true, false, ExpertCut::WithTp},
    ExpertRule{Trainer::LaterTorchtitan, "torchtitan 0.4", true, false, ExpertCut::Never},
    ExpertRule{Trainer::DeepSpeed, "DeepSpeed", true, true, ExpertCut::Never},
    ExpertRule{Trainer::Dynamic, "MindFormers' dynamic graph", true, false, ExpertCut::Never},
    ExpertRule{Trainer::Static, "MindFormers' static graph", false, true, ExpertCut::Never},
    ExpertRule{Trainer::Legacy, "MindFormers' legacy mode", true, true, ExpertCut::WithTp},
};

/// What is wrong, and what to do. None if the rule holds.
std::optional<std::pair<std::string, std::string>> breachOf(const ExpertRule& rule, const Degrees& degrees,
                                                            Index shardedOver)
{
    if (degrees.etp > 1 && rule.cut == ExpertCut::Never)
        return std::pair(fmt::format("etp={} would cut each expert, which {} never does", degrees.etp, rule.name),
                         "Leave etp out.");
    if (degrees.etp > 1 && rule.cut == ExpertCut::WithTp && degrees.etp != degrees.tp)
        return std::pair(fmt::format("etp={} is neither 1 nor tp={}", degrees.etp, degrees.tp), "Leave etp out.");
    const bool inShards = !rule.usesReplicas && shardedOver > 0;
    std::vector<std::string_view> names{inShards ? "data_parallel_shard" : "dp", "tp"};
    Shape sizes{inShards ? shardedOver : degrees.dp, degrees.tp};
    if (rule.usesCp && degrees.cp > 1) {
        names.insert(names.begin() + 1, "cp");
        sizes.insert(sizes.begin() + 1, degrees.cp);
    }
    if (checkedProduct(sizes) % (degrees.ep * degrees.etp) == 0)
        return std::nullopt;
    return std::pair(fmt::format("ep={}{} does not divide {} = {}", degrees.ep,
                                 degrees.etp > 1 ? fmt::format(" × etp={}", degrees.etp) : "", fmt::join(names, " × "),
                                 fmt::join(sizes, " × ")),
                     fmt::format("Expert parallelism adds no devices. Choose an {} that divides {}.",
                                 degrees.etp > 1 ? "ep × etp" : "ep", fmt::join(names, " × ")));
}

const ExpertRule& ruleOf(Trainer trainer)
{
    return *std::ranges::find(expertRules, trainer, &ExpertRule::trainer);
}

} // namespace

void validateDegrees(const Job& job)
{
    const Degrees& degrees = job.degrees;
    if (Total{degrees.dp} * degrees.cp * degrees.tp * degrees.pp > limits::devices)
        throw InputError("limit-exceeded", fmt::format("{} needs more devices than the limit of {}", degrees.text(),
                                                       numberText(limits::devices)));
    if (degrees.dp % job.shardedDp() != 0)
        throw InputError(
            "degrees-invalid", fmt::format("data_parallel_shard={} does not divide dp={}", job.dpShard, degrees.dp),
            fmt::format("Use a multiple of {} devices.", job.dpShard * degrees.cp * degrees.tp * degrees.pp));
    if (job.shardedDp() * degrees.cp % job.denseShards() != 0)
        throw InputError("degrees-invalid",
                         fmt::format("dense_fsdp_shard_size={} does not divide the {} that FSDP has", job.denseShard,
                                     countText(Total{job.shardedDp()} * degrees.cp, "device")),
                         "Choose a size that divides data_parallel_shard × cp.");
    if (const auto breach = breachOf(ruleOf(job.trainer), degrees, job.dpShard))
        throw InputError("degrees-invalid", breach->first, breach->second);
}

bool acceptsExperts(Trainer trainer, const Degrees& degrees, Index shardedOver)
{
    return !breachOf(ruleOf(trainer), degrees, shardedOver);
}

bool cutsExpertsWithTp(const Architecture& architecture, const Degrees& own)
{
    return architecture.family->cutsExperts
           || (architecture.naming().legacy && architecture.hasExperts() && own.etp == own.tp);
}

std::string refusingTrainersText(const Degrees& degrees)
{
    std::vector<std::string_view> names;
    for (const ExpertRule& rule : expertRules) {
        if (breachOf(rule, degrees, 0))
            names.push_back(rule.name);
    }
    return names.empty() ? ""
                         : fmt::format("These trainers refuse ep={} with etp={} here: {}.", degrees.ep, degrees.etp,
                                       fmt::join(names, ", "));
}

} // namespace shardscope
