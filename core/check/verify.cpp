#include "core/check/verify.h"

#include "core/base/text.h"
#include "core/check/value_comparison.h"
#include "core/convert/targets.h"
#include "core/frameworks/frameworks.h"
#include "core/model/finding_list.h"
#include "core/model/saved_values.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

Total bytesOnDisk(const Checkpoint& checkpoint)
{
    Total bytes = 0;
    for (const Path& file : checkpoint.files) {
        std::error_code error;
        const auto size = std::filesystem::file_size(file, error);
        bytes += error ? 0 : size;
    }
    return bytes;
}

class Verifier {
public:
    Verifier(const ShardedModel& source, const ShardedModel& target, const Progress& progress)
        : m_source(source)
        , m_target(target)
        , m_sourceFiles(requireCheckpoint(source))
        , m_targetFiles(requireCheckpoint(target))
        , m_comparer(progress, bytesOnDisk(m_sourceFiles) + bytesOnDisk(m_targetFiles))
    {
    }

    Verification run(const TensorMapping& mapping)
    {
        for (const ShardedModel* side : {&m_source, &m_target}) {
            for (const Finding& finding : side->findings)
                m_findings.add(finding);
        }
        std::set<std::string_view> targets(m_targetFiles.names.begin(), m_targetFiles.names.end());
        for (const Parameter& parameter : m_target.parameters)
            targets.insert(parameter.name);
        for (const std::string_view name : targets) {
            const Parameter* listed = m_target.find(name);
            reportingErrors(
                name, [&] { verify(name, listed, listed ? mapping(*listed) : mapping({.name = std::string(name)})); });
        }
        for (const std::string& name : m_sourceFiles.names) {
            if (!m_used.contains(name))
                reportingErrors(name, [&] { accountForUnused(name); });
        }
        return {.result = {m_findings.take(), notChecked()}, .tensors = m_equal, .bytes = m_comparer.bytesRead()};
    }

private:
    void reportingErrors(std::string_view name, const std::function<void()>& work)
    {
        try {
            work();
        } catch (const InputError& error) {
            // Slices that do not fit have been reported while reading, with their figures.
            if (error.finding.code != "slice-shape-wrong")
                m_findings.add(error.finding, name);
        }
    }

    void report(std::string code, Severity severity, const Checkpoint& side, std::string_view name, std::string message,
                std::string remedy)
    {
        m_findings.add({std::move(code), severity, side.path.string(), {}, std::move(message), std::move(remedy)},
                       name);
    }

    void reportMissing(std::string_view name)
    {
        report("tensor-missing", Severity::Error, m_targetFiles, name, "lacks tensors that the source holds",
               "Run \"shardscope check --target\" on the source. It finds the usual causes, such as a missing stage.");
    }

    /// A single number without a layout, such as global_step.
    bool isCounter(std::string_view name) const
    {
        return !m_source.find(name) && elementsIn(m_sourceFiles.firstSlice(name).region) == 1;
    }

    /// `to` is null for a tensor that the target's files hold but its model does not list.
    void verify(std::string_view name, const Parameter* to, const std::vector<MappedPart>& parts)
    {
        const auto isSaved = [&](const MappedPart& part) { return m_sourceFiles.holds(part.source); };
        if (parts.empty() || !std::ranges::all_of(parts, isSaved)) {
            if (to && to->role == Role::Weight)
                report("weight-missing", Severity::Error, m_sourceFiles, name,
                       "has no tensor for weights that the target lists",
                       "Check that these are the weights that were converted, and that all stages are there.");
            return;
        }
        for (const MappedPart& part : parts)
            m_used[part.source].push_back(part.from);
        const Parameter* from = m_source.find(parts.front().source);
        const bool counter = isCounter(parts.front().source);
        const bool saved = m_targetFiles.holds(name) && (!to || to->storage != Storage::Absent);
        const bool unifiedGradient = to && to->role == Role::Gradient && !m_targetFiles.perRank;
        // State that the target model lacks was copied unconverted, and nobody will load it.
        const bool unwanted = !to && from && from->role != Role::Weight;
        if (unwanted || (from && from->storage == Storage::Absent) || (!saved && (counter || unifiedGradient)))
            return m_skipped.push_back(parts.front().source);
        if (!saved)
            return reportMissing(name);

        const MappedTensor source(m_source, parts, isWholeTensor(parts) ? Shape() : m_targetFiles.locate(name).shape);
        const StoredTensor target = m_targetFiles.locate(name);
        if (source.shape() != target.shape || source.dtype() != target.dtype)
            return m_findings.addAlike(
                {.code = source.shape() != target.shape ? "shape-differs" : "type-differs",
                 .severity = counter ? Severity::Warning : Severity::Error,
                 .file = m_targetFiles.path.string(),
                 .message = fmt::format("holds {}{}, but the source holds {}{}", target.dtype.name,
                                        listText(target.shape), source.dtype().name, listText(source.shape())),
                 .remedy = "A conversion keeps shapes and types. Check that the target's strategy lists the tensor."},
                name);
        if (to && to->storage == Storage::Whole && m_targetFiles.perRank)
            report("weights-whole", Severity::Warning, m_targetFiles, name,
                   "every rank holds whole tensors, although the strategy splits them",
                   "These files load, but a further conversion would take the whole tensors for slices.");
        const bool complete = checkEveryRank(target);
        std::vector<Finding> differences = m_comparer.compare(source, target);
        m_equal += complete && differences.empty() ? 1 : 0;
        for (Finding& finding : differences) {
            // Each rank may count steps and sum gradients for itself.
            if (counter || (finding.code == "replicas-differ" && from && from->role == Role::Gradient))
                finding.severity = Severity::Warning;
            m_findings.add(finding, name);
        }
    }

    bool checkEveryRank(const StoredTensor& tensor)
    {
        std::vector<Rank> lacking;
        for (const std::vector<StoredSlice>* slices : {&tensor.slices, &tensor.replicas}) {
            for (const StoredSlice& slice : *slices) {
                if (slice.file == nullptr && slice.rank)
                    lacking.push_back(*slice.rank);
            }
        }
        std::ranges::sort(lacking);
        if (!lacking.empty())
            report("tensor-missing", Severity::Error, m_targetFiles, tensor.name,
                   "lacks tensors on " + namedRanks(lacking),
                   "Convert again for these ranks. Files that were saved with remove_redundancy pass only if they "
                   "record that.");
        return lacking.empty();
    }

    /// A source tensor that no target tensor is made from.
    void accountForUnused(const std::string& name)
    {
        // A tensor without a layout belongs in a merged target, and in any target if the strategy has lost its stage.
        const bool belongs =
            !m_source.find(name) && !isCounter(name)
            && (m_target.origin == Origin::Merged || m_sourceFiles.firstSlice(name).rank >= m_source.devices());
        if (belongs)
            reportMissing(name);
        else
            m_skipped.push_back(name);
    }

    std::vector<std::string> notChecked() const
    {
        std::vector<std::string> sentences;
        if (!m_skipped.empty())
            sentences.push_back(fmt::format("{} of the source, such as {}. The target has no place for {}.",
                                            countText(std::ssize(m_skipped), "tensor"), std::ranges::min(m_skipped),
                                            m_skipped.size() == 1 ? "it" : "them"));
        for (const auto& [name, regions] : m_used) {
            const Parameter* parameter = m_source.find(name);
            Index unused = parameter && parameter->tensor.shape ? checkedProduct(*parameter->tensor.shape) : 0;
            for (const std::optional<Region>& region : regions)
                unused -= region ? elementsIn(*region) : unused;
            if (unused > 0)
                sentences.push_back(
                    fmt::format("{} of {}. The target has no place for them.", countText(unused, "element"), name));
        }
        sentences.emplace_back("Whether the target model orders the rows of fused weights, such as QKV and gate/up, as "
                               "the source does. No file records that.");
        return sentences;
    }

    const ShardedModel& m_source;
    const ShardedModel& m_target;
    const Checkpoint& m_sourceFiles;
    const Checkpoint& m_targetFiles;
    FindingList m_findings;
    ValueComparer m_comparer;
    /// The regions of each source tensor that go into the target. No region means the whole tensor.
    std::map<std::string, std::vector<std::optional<Region>>> m_used;
    std::vector<std::string> m_skipped;
    Index m_equal = 0;
};

} // namespace

Verification verifyConversion(const ShardedModel& source, const ShardedModel& target, const TensorMapping& mapping,
                              const Progress& progress)
{
    return Verifier(source, target, progress).run(mapping);
}

Verification verifyOutput(const ShardedModel& source, ShardedModel target, const Path& targetWeights,
                          const TensorMapping& mapping, const Progress& progress)
{
    requireCheckpoint(source);
    takeSourceShapes(source, target, mapping);
    attachCheckpoint(target, targetWeights, progress);
    return verifyConversion(source, target, mapping, progress);
}

} // namespace shardscope
