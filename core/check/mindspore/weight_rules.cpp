#include "core/base/text.h"
#include "core/check/mindspore/rules.h"
#include "core/frameworks/mindspore/rank_files.h"
#include "core/model/memory.h"
#include "core/pairing/mindspore/asked_ranks.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

class WeightRules {
public:
    WeightRules(CheckContext& context, const RankFiles& weights)
        : m_context(context)
        , m_source(context.source)
        , m_weights(weights)
        , m_target(context.predicts() ? context.pair->target.get() : nullptr)
    {
    }

    void run()
    {
        if (m_weights.perRank) {
            findReadRanks();
            checkMissingRanks();
            checkFolders();
        } else if (m_target) {
            m_context.notChecked.emplace_back(
                "How these weights convert. They are whole tensors, so they need no source strategy. The findings are "
                "about per-rank files that were saved with this strategy.");
        }
        for (const Parameter& parameter : m_source.parameters) {
            m_context.progress.report("Checking weights", &parameter - m_source.parameters.data(),
                                      m_source.parameters.size());
            checkStorage(parameter);
        }
        for (const std::string& name : m_weights.names) {
            m_context.progress.report("Checking weights", 1, 1);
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
        m_read.assign(m_source.devices(), !m_target || m_target->stages.devicesEach >= m_source.stages.devicesEach);
        if (m_read.front())
            return;
        AskedRanks asked(m_context.pair->comparison, *m_context.pair->outcome);
        for (Rank target = 0; target < m_target->devices(); ++target) {
            m_context.progress.report("Checking weights", target, m_target->devices());
            const auto ranks = asked.of(target);
            if (!ranks || std::ssize(*ranks) == m_source.devices())
                return m_read.assign(m_read.size(), true);
            for (const Rank rank : *ranks)
                m_read[rank] = true;
        }
    }

    void checkMissingRanks()
    {
        std::set<Index> described;
        for (const Parameter& parameter : m_source.parameters)
            described.insert(parameter.stages.front().stage);
        // An index lists every file, and a rank may have had nothing to save.
        if (m_weights.choice.index)
            return;
        std::vector<Rank> missing;
        for (Rank rank = 0; rank < m_source.devices(); ++rank) {
            if (described.contains(m_source.stages.stageOf(rank)) && !std::ranges::binary_search(m_weights.ranks, rank)
                && !std::ranges::binary_search(m_weights.unreadableRanks, rank))
                missing.push_back(rank);
        }
        if (missing.empty())
            return;
        std::vector<Rank> standIns =
            m_weights.markedDeduplicated() ? std::vector<Rank>() : standInsFor(m_source, missing[0]);
        std::erase_if(standIns, [&](Rank rank) { return !std::ranges::binary_search(m_weights.ranks, rank); });
        const bool needed = std::ranges::any_of(missing, [&](Rank rank) { return m_read[rank]; });
        const char* consequence =
            needed ? ", so MindSpore refuses the conversion" : ". This conversion does not read those files";
        m_context.findings.add(finding(
            "rank-file-missing", needed ? Severity::Error : Severity::Warning,
            fmt::format("has no weights for {} {} of {}{}", missing.size() == 1 ? "rank" : "ranks", ranksText(missing),
                        m_source.devices(), m_target ? consequence : ""),
            standIns.empty()
                ? fmt::format("Restore the files. No other rank holds all the slices of rank {}.", missing[0])
                : fmt::format("Another rank holds the same slices: for rank {}, copy the file of rank {}.", missing[0],
                              standIns.size() == 1 ? ranksText(standIns) : "any of " + ranksText(standIns))));
    }

    void checkFolders()
    {
        const std::span ranks(m_weights.ranks);
        if (const auto beyond = std::ranges::lower_bound(ranks, m_source.devices()); beyond != ranks.end()) {
            Finding surplus =
                finding("ranks-beyond-devices", Severity::Error,
                        fmt::format("has weights for {} {}, but the strategy describes only {}. MindSpore would leave "
                                    "out the tensors of those ranks, with no warning",
                                    beyond + 1 == ranks.end() ? "rank" : "ranks", ranksText({beyond, ranks.end()}),
                                    countText(m_source.devices(), "device")),
                        "The strategy lacks its last pipeline stages, or is from another job. Collect a strategy file "
                        "from every stage, give each its own name, and merge them.");
            for (const std::string& name : m_weights.names) {
                if (!m_source.find(name) && m_weights.recordsOf(name, {0, m_source.devices()}).empty())
                    surplus.parameters.emplace_back(name);
            }
            m_context.findings.add(surplus);
        }
        if (m_weights.choice.mixesContainers)
            m_context.findings.add(finding("containers-mixed", m_context.errorIfConverting(),
                                           "has both .ckpt and .safetensors files, which transform_checkpoints refuses",
                                           "Move one kind to another folder."));
        if (const auto& steps = m_weights.choice.amongSteps)
            checkSteps(steps->read.filename().string(), steps->converted.filename().string());
    }

    void checkSteps(const std::string& read, const std::string& converted)
    {
        if (read == converted)
            return m_context.findings.add(
                finding("steps-several", Severity::Note,
                        fmt::format("has several training steps. Shardscope reads the step of {}", read),
                        "To read another step, pass --step."));
        Finding wrong = finding(
            "step-not-newest", m_context.errorIfConverting(),
            fmt::format("has several training steps per rank, and transform_checkpoints takes {} rather than {}. It "
                        "picks the highest numbers, or for .ckpt files the last name in text order, with no warning "
                        "(seen in MindSpore 2.10)",
                        converted, read),
            "Put the step that you want in a folder of its own.");
        for (const Parameter& parameter : m_source.parameters) {
            if (m_target && m_target->find(parameter.name) && parameter.storage != Storage::Absent)
                wrong.parameters.push_back(parameter.name);
        }
        m_context.findings.add(wrong);
    }

    void checkStorage(const Parameter& parameter)
    {
        const auto report = [&](std::string code, Severity severity, std::string message, std::string remedy) {
            m_context.findings.add(finding(std::move(code), severity, std::move(message), std::move(remedy)),
                                   parameter.name);
        };
        if (parameter.storage == Storage::Whole && m_weights.perRank) {
            report("weights-whole", errorIfConverted(parameter),
                   "every rank saved whole tensors, although the strategy splits them. integrated_save=True does that. "
                   "MindSpore's converters would take them for slices and write tensors that are too large, with no "
                   "warning (seen in 2.10)",
                   "Convert one rank's file with no source strategy, or save with integrated_save=False.");
        } else if (parameter.storage == Storage::Unsharded) {
            report("gradients-unsharded", errorIfConverted(parameter),
                   "the strategy says that the optimizer shards accu_grads, but they were saved without that sharding. "
                   "That is the default in MindSpore 2.7 and 2.10. transform_checkpoints would give them too many "
                   "rows, with no warning",
                   "Leave accu_grads out of the checkpoint, or train with gradient_accumulation_shard on.");
        }
        if (m_weights.perRank && (parameter.storage == Storage::Slices || parameter.storage == Storage::Unsharded)) {
            for (const StageLayout& entry : parameter.stages)
                checkReplicasSaved(parameter, entry.stage);
            if (parameter.role == Role::Weight)
                checkSamples(parameter, *parameter.stages.front().layout);
        }
    }

    /// Ranks that left out a slice which another rank saved.
    void checkReplicasSaved(const Parameter& parameter, Index stage)
    {
        const Range all = m_source.stages.ranksOf(stage);
        const Index holders = m_weights.holderCount(parameter.name, all);
        if (holders >= all.length() || holders == 0 || m_weights.lostSlices(parameter.name).count > 0)
            return;
        std::vector<bool> holds(all.length());
        for (const FileRecord& record : m_weights.recordsOf(parameter.name, all))
            holds[record.file->rank - all.begin] = true;
        const auto lacks = [&](Rank rank) { return !holds[rank - all.begin]; };
        const std::span<const Rank> ranks(std::ranges::lower_bound(m_weights.ranks, all.begin),
                                          std::ranges::lower_bound(m_weights.ranks, all.end));
        if (std::ranges::none_of(ranks, lacks))
            return;
        const bool refused =
            m_target && std::ranges::any_of(ranks, [&](Rank rank) { return lacks(rank) && m_read[rank]; });
        m_context.findings.add(
            finding("redundancy-removed", refused ? Severity::Error : Severity::Note,
                    fmt::format("only some of the ranks that hold a slice have saved it, as with remove_redundancy{}",
                                refused ? ". transform_checkpoints refuses such files" : ". Nothing is lost"),
                    "Merge the files with unified_safetensors(merge_with_redundancy=False). Then load or convert the "
                    "result."),
            parameter.name);
    }

    /// Without shapes, another job's files fit any strategy. But along each axis the values should change exactly if
    /// that axis splits the tensor. One weight of each layout is enough to show it.
    void checkSamples(const Parameter& parameter, const Layout& layout)
    {
        const std::optional<Weight> weight =
            m_source.architecture ? m_source.architecture->find(parameter.name) : std::nullopt;
        if ((weight && m_source.architecture->isShuffled(*weight->row)) || !m_sampled.insert(&layout).second)
            return;
        const auto recordAt = [&](Position position) {
            const Rank rank = layout.mesh().rankAt(position);
            return m_weights.recordsOf(parameter.name, {rank, rank + 1});
        };
        const std::vector<FileRecord> first = recordAt(0);
        for (const bool split : {false, true}) {
            for (const SubAxis& axis : split ? layout.splitAxes() : layout.replicaAxes()) {
                const std::vector<FileRecord> other = recordAt((axis.size - 1) * axis.stride);
                if (first.empty() || other.empty()
                    || compareSamples(std::array{first[0], other[0]}) != (split ? Likeness::Same : Likeness::Different))
                    continue;
                return m_context.findings.addAlike(
                    finding("samples-contradict-layout", Severity::Error,
                            fmt::format("ranks {} and {} should hold {}, but samples of their values {}",
                                        first[0].file->rank, other[0].file->rank,
                                        split ? "different slices" : "the same slice", split ? "are equal" : "differ"),
                            "The weights may be from another job, and MindSpore would convert them with no warning. "
                            "Use the strategy that the same job wrote."),
                    parameter.name, split ? "split" : "replicated");
            }
        }
    }

    /// Counters and frozen weights that every rank holds whole are rightly copied. Slices are not.
    void checkUnlisted(std::string_view name)
    {
        const std::vector<FileRecord> records = m_weights.recordsOf(name, {0, m_source.devices()});
        if (records.empty() || checkedProduct(records[0].tensor->shape()) <= 1)
            return;
        const Shape& shape = records[0].tensor->shape();
        if (compareSamples(records) != Likeness::Different)
            return m_context.findings.add(
                finding("weight-replicated", Severity::Note,
                        "holds tensors that have no layout. Samples of their values are equal on all ranks, so the "
                        "tensors count as whole",
                        "MindSpore copies them unconverted. That is right if the target keeps them whole too."),
                name);
        // Vectors that differ may be statistics that each rank keeps for itself.
        m_context.findings.addAlike(
            finding("weight-unlisted", shape.size() > 1 ? Severity::Error : m_context.errorIfConverting(),
                    fmt::format("the ranks hold different slices, of shape {}, of a tensor that has no layout. "
                                "MindSpore's converters would copy one rank's slice as if it were the whole tensor, "
                                "with no warning (seen in 2.10)",
                                listText(shape)),
                    "The tensor is frozen or renamed. Compile with only_trainable_params=False in "
                    "strategy_ckpt_config, so that the strategy lists it."),
            name);
    }

    CheckContext& m_context;
    const ShardedModel& m_source;
    const RankFiles& m_weights;
    const ShardedModel* m_target;
    std::vector<bool> m_read;
    std::set<const Layout*> m_sampled;
};

} // namespace

void checkRankFiles(CheckContext& context)
{
    if (const auto* weights = dynamic_cast<const RankFiles*>(context.source.checkpoint.get()))
        WeightRules(context, *weights).run();
}

} // namespace shardscope
