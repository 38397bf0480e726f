#include "core/base/text.h"
#include "core/check/rules.h"
#include "core/frameworks/mindspore/rank_files.h"
#include "core/model/memory.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

class WeightRules {
public:
    explicit WeightRules(Audit& audit)
        : m_audit(audit)
        , m_source(audit.source)
        , m_weights(*audit.source.weights)
        , m_target(audit.comparison ? &audit.comparison->target : nullptr)
    {
    }

    void run()
    {
        if (m_weights.perRank) {
            findReadRanks();
            checkRankFiles();
            checkFolders();
        } else if (m_target) {
            m_audit.notChecked.emplace_back("How these weights convert: they are whole tensors, which need no source "
                                            "strategy. The findings are about per-rank files saved under it.");
        }
        for (const Parameter& parameter : m_source.parameters) {
            m_audit.progress.report("Checking weights", &parameter - m_source.parameters.data(),
                                    m_source.parameters.size());
            checkStorage(parameter);
        }
        for (const auto& [name, holdings] : m_weights.holdings) {
            m_audit.progress.report("Checking weights", 1, 1);
            if (!m_source.find(name) && m_weights.perRank)
                checkUnlisted(name);
        }
    }

private:
    Finding finding(std::string code, Severity severity, std::string message, std::string remedy) const
    {
        return {std::move(code), severity, m_weights.path.string(), {}, std::move(message), std::move(remedy)};
    }

    /// What MindSpore does with a parameter that only the source lists is reported once, with the conversion.
    Severity errorIfConverted(const Parameter& parameter) const
    {
        return m_target && m_target->find(parameter.name) ? Severity::Error : Severity::Warning;
    }

    /// The source ranks whose files the conversion opens: all, unless the target's stages are smaller.
    void findReadRanks()
    {
        m_read.assign(m_source.devices(), !m_target || m_target->devicesPerStage >= m_source.devicesPerStage);
        if (m_read.front())
            return;
        Needs needs(*m_audit.comparison);
        for (Rank target = 0; target < m_target->devices(); ++target) {
            m_audit.progress.report("Checking weights", target, m_target->devices());
            const auto ranks = needs.mindspore(target);
            if (!ranks || std::ssize(*ranks) == m_source.devices())
                return m_read.assign(m_read.size(), true);
            for (const Rank rank : *ranks)
                m_read[rank] = true;
        }
    }

    void checkRankFiles()
    {
        std::set<Index> described;
        for (const Parameter& parameter : m_source.parameters)
            described.insert(parameter.stages.front().stage);
        std::vector<Rank> missing;
        for (Rank rank = 0; rank < m_source.devices(); ++rank) {
            if (described.contains(rank / m_source.devicesPerStage)
                && !std::ranges::binary_search(m_weights.ranks, rank)
                && !std::ranges::binary_search(m_weights.unreadableRanks, rank))
                missing.push_back(rank);
        }
        if (missing.empty())
            return;
        std::vector<Rank> standIns =
            m_weights.markedDeduplicated() ? std::vector<Rank>() : standInsFor(m_source, missing[0]);
        std::erase_if(standIns, [&](Rank rank) { return !std::ranges::binary_search(m_weights.ranks, rank); });
        const bool needed = std::ranges::any_of(missing, [&](Rank rank) { return m_read[rank]; });
        m_audit.findings.add(
            finding("rank-file-missing", needed ? Severity::Error : Severity::Warning,
                    fmt::format("has no weights for {} {} of {}{}", missing.size() == 1 ? "rank" : "ranks",
                                ranksText(missing), m_source.devices(),
                                !m_target ? ""
                                : needed  ? ", so MindSpore refuses the conversion"
                                          : ", which this conversion does not read"),
                    standIns.empty()
                        ? fmt::format("Restore the files; no other rank holds all that rank {} does.", missing[0])
                        : fmt::format("A replica can stand in: for rank {}, copy the file of rank {}.", missing[0],
                                      standIns.size() == 1 ? ranksText(standIns) : "any of " + ranksText(standIns))));
    }

    void checkFolders()
    {
        const std::span ranks(m_weights.ranks);
        if (const auto beyond = std::ranges::lower_bound(ranks, m_source.devices()); beyond != ranks.end()) {
            Finding surplus = finding(
                "ranks-beyond-devices", Severity::Error,
                fmt::format(
                    "has weights for {} {}, but the strategy describes only {}; MindSpore silently takes it for "
                    "a smaller job and leaves those files' tensors out",
                    beyond + 1 == ranks.end() ? "rank" : "ranks", ranksText({beyond, ranks.end()}),
                    countText(m_source.devices(), "device")),
                "The strategy lacks its last pipeline stages, or is another job's. Collect a file from every stage, "
                "each under a name of its own, and merge them.");
            for (const auto& [name, holdings] : m_weights.holdings) {
                if (!m_source.find(name) && m_weights.copiesOf(name, 0, m_source.devices()).empty())
                    surplus.parameters.emplace_back(name);
            }
            m_audit.findings.add(surplus);
        }
        if (m_weights.mixesContainers)
            m_audit.findings.add(finding("containers-mixed", m_audit.errorIfConverting(),
                                         "has both .ckpt and .safetensors files, which transform_checkpoints refuses",
                                         "Move one kind to another folder."));
        if (m_weights.steps)
            checkSteps(m_weights.steps->read.filename().string(), m_weights.steps->converted.filename().string());
    }

    void checkSteps(const std::string& read, const std::string& converted)
    {
        if (read == converted)
            return m_audit.findings.add(
                finding("steps-several", Severity::Note,
                        fmt::format("has several steps per rank; {} and its like are read", read),
                        "To use another step, give it a folder of its own."));
        Finding wrong = finding(
            "step-not-newest", m_audit.errorIfConverting(),
            fmt::format("has several steps per rank, and transform_checkpoints silently takes {} "
                        "rather than {}: for .ckpt it picks the last name in text order (seen in MindSpore 2.10)",
                        converted, read),
            "Put the step that you want in a folder of its own.");
        for (const Parameter& parameter : m_source.parameters) {
            if (m_target && m_target->find(parameter.name) && parameter.storage != Storage::Absent)
                wrong.parameters.push_back(parameter.name);
        }
        m_audit.findings.add(wrong);
    }

    void checkStorage(const Parameter& parameter)
    {
        const auto report = [&](std::string code, Severity severity, std::string message, std::string remedy) {
            m_audit.findings.add(finding(std::move(code), severity, std::move(message), std::move(remedy)),
                                 parameter.name);
        };
        const Rank first = parameter.stages.front().stage * m_source.devicesPerStage;
        if (parameter.storage == Storage::Absent && (!m_weights.perRank || readableIn(first) > 0)) {
            if (parameter.role == Role::Weight)
                report("weight-missing", Severity::Error, "has no tensor for parameters that the strategy lists",
                       "Check that the weights and the strategy are from the same job, and that nothing was renamed.");
            else
                report("state-not-saved", Severity::Note, "lacks optimizer state or gradients that the strategy lists",
                       "That is usual for accu_grads. Without optimizer state, training cannot resume exactly.");
        } else if (parameter.storage == Storage::Whole && m_weights.perRank) {
            report("weights-whole", errorIfConverted(parameter),
                   "every rank saved whole tensors although the strategy splits them, as integrated_save=True does; "
                   "MindSpore's converters (seen in 2.10) silently take them for slices and multiply their shapes",
                   "Convert one rank's file with no source strategy, or save with integrated_save=False.");
        } else if (parameter.storage == Storage::Unsharded) {
            report("gradients-unsharded", errorIfConverted(parameter),
                   "accu_grads are listed as optimizer-sharded, but saved without that sharding, which is the default "
                   "of MindSpore 2.7 and 2.10; transform_checkpoints silently gives them too many rows",
                   "Leave accu_grads out of the checkpoint, or train with gradient_accumulation_shard on.");
        }
        if (m_weights.perRank && (parameter.storage == Storage::Slices || parameter.storage == Storage::Unsharded)) {
            for (const StageLayout& entry : parameter.stages)
                checkCoverage(parameter, *entry.layout);
            if (parameter.role == Role::Weight)
                checkSamples(parameter, *parameter.stages.front().layout);
        }
    }

    std::span<const Rank> readableRanks(Rank first) const
    {
        return {std::ranges::lower_bound(m_weights.ranks, first),
                std::ranges::lower_bound(m_weights.ranks, first + m_source.devicesPerStage)};
    }

    Index readableIn(Rank first) const { return std::ssize(readableRanks(first)); }

    void checkCoverage(const Parameter& parameter, const Layout& layout)
    {
        const Mesh& mesh = layout.mesh();
        Index holders = 0;
        for (const Holding& holding : m_weights.holdingsOf(parameter.name))
            holders += std::ssize(holding.within(mesh.firstRank(), mesh.firstRank() + mesh.size()));
        if (holders >= mesh.size() || holders == 0)
            return;
        std::vector<bool> sliceHeld(layout.sliceCount());
        std::vector<bool> rankHolds(mesh.size());
        for (const Copy& copy : m_weights.copiesOf(parameter.name, mesh.firstRank(), mesh.firstRank() + mesh.size())) {
            sliceHeld[layout.sliceAt(*mesh.positionOf(copy.file->rank))] = true;
            rankHolds[copy.file->rank - mesh.firstRank()] = true;
        }
        if (const auto lost = std::ranges::find(sliceHeld, false); lost != sliceHeld.end()) {
            const Position holder = layout.firstHolder(lost - sliceHeld.begin());
            return m_audit.findings.addAlike(
                finding("slice-missing", Severity::Error,
                        fmt::format("no readable file holds {} of {}, such as {}, which belongs to rank {}",
                                    numberText(std::ranges::count(sliceHeld, false)),
                                    countText(layout.sliceCount(), "slice"),
                                    regionText(Sharding(layout, *parameter.tensor.shape).regionAt(holder)),
                                    ranksText(layout.replicaGroup(holder))),
                        "Restore those files, or go back to an earlier checkpoint."),
                parameter.name);
        }
        const auto lacks = [&](Rank rank) { return !rankHolds[rank - mesh.firstRank()]; };
        const std::span<const Rank> ranks = readableRanks(mesh.firstRank());
        if (std::ranges::none_of(ranks, lacks))
            return;
        const bool refused =
            m_target && std::ranges::any_of(ranks, [&](Rank rank) { return lacks(rank) && m_read[rank]; });
        m_audit.findings.add(
            finding(
                "redundancy-removed", refused ? Severity::Error : Severity::Note,
                fmt::format("only some replicas of each slice saved it, as with remove_redundancy{}",
                            refused ? "; transform_checkpoints refuses such files" : "; nothing is lost"),
                "Merge them with unified_safetensors(merge_with_redundancy=False), and load or convert the result."),
            parameter.name);
    }

    /// Without shapes, another job's files fit any strategy. But along each axis the values should change exactly if
    /// that axis splits the tensor. One weight of each layout is enough to show it.
    void checkSamples(const Parameter& parameter, const Layout& layout)
    {
        if (!m_sampled.insert(&layout).second)
            return;
        const auto copyAt = [&](Position position) {
            const Rank rank = layout.mesh().rankAt(position);
            return m_weights.copiesOf(parameter.name, rank, rank + 1);
        };
        const std::vector<Copy> first = copyAt(0);
        for (const bool split : {false, true}) {
            for (const SubAxis& axis : split ? layout.splitAxes() : layout.replicaAxes()) {
                const std::vector<Copy> other = copyAt((axis.size - 1) * axis.stride);
                if (first.empty() || other.empty()
                    || compareSamples(std::array{first[0], other[0]}) != (split ? Likeness::Same : Likeness::Different))
                    continue;
                return m_audit.findings.addAlike(
                    finding("samples-contradict-layout", Severity::Warning,
                            fmt::format("ranks {} and {} should hold {}, but samples of their values {}",
                                        first[0].file->rank, other[0].file->rank,
                                        split ? "different slices" : "the same slice", split ? "are equal" : "differ"),
                            "The weights may be another job's, which MindSpore converts silently. Use the strategy "
                            "that the same job wrote."),
                    parameter.name, split ? "split" : "replicated");
            }
        }
    }

    /// Counters and frozen weights that every rank holds whole are rightly copied. Slices are not.
    void checkUnlisted(std::string_view name)
    {
        const std::vector<Copy> copies = m_weights.copiesOf(name, 0, m_source.devices());
        if (copies.empty() || checkedProduct(copies[0].tensor->shape) == 1)
            return;
        const Shape& shape = copies[0].tensor->shape;
        if (compareSamples(copies) != Likeness::Different)
            return m_audit.findings.add(
                finding("weight-replicated", Severity::Note,
                        "holds tensors that have no layout; samples of them agree on all "
                        "ranks, so they count as whole",
                        "MindSpore copies them unconverted, which suits a target that keeps them whole."),
                name);
        // Vectors that differ may be statistics that each rank keeps for itself.
        m_audit.findings.addAlike(
            finding(
                "weight-unlisted", shape.size() > 1 ? Severity::Error : m_audit.errorIfConverting(),
                fmt::format("the ranks hold different pieces, of shape {}, of a tensor that has no layout; "
                            "MindSpore's converters (seen in 2.10) silently copy one rank's piece as if it were whole",
                            listText(shape)),
                "It is frozen or renamed. Compile with only_trainable_params=False in strategy_ckpt_config, so "
                "that the strategy lists it."),
            name);
    }

    Audit& m_audit;
    const Strategy& m_source;
    const Weights& m_weights;
    const Strategy* m_target;
    std::vector<bool> m_read;
    std::set<const Layout*> m_sampled;
};

} // namespace

void checkWeights(Audit& audit)
{
    WeightRules(audit).run();
}

} // namespace shardscope
