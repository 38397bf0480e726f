#include "core/check/verify.h"

#include "core/base/text.h"
#include "core/check/value_comparison.h"
#include "core/model/finding_list.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// Gives the target the source's shapes, so that its files are held to those. Reports what does not fit.
void takeSourceShapes(const Strategy& source, Strategy& target, FindingList& findings)
{
    for (Parameter& parameter : target.parameters) {
        const Parameter* own = source.find(parameter.name);
        if (!own || !own->tensor.shape || own->storage == Storage::Misfit)
            continue;
        try {
            const Conversion conversion = conversionOf(*own, parameter, parameter.stages.front().stage);
            parameter = withShape(parameter, *conversion.request.shape);
        } catch (const InputError& error) {
            findings.addAlike(error.finding, parameter.name);
        }
    }
}

class Verifier {
public:
    Verifier(const Strategy& source, const Strategy& target, FindingList& findings, const Progress& progress)
        : m_source(source)
        , m_target(target)
        , m_findings(findings)
        , m_comparer(progress, source.weights->bytes() + target.weights->bytes())
    {
    }

    Verification run()
    {
        for (const auto& [name, holdings] : m_source.weights->holdings) {
            try {
                verify(name, *holdings.front().tensor);
            } catch (const InputError& error) {
                // The figures of a misfit are already among the readers' findings.
                if (error.finding.code != "slice-shape-wrong")
                    m_findings.add(error.finding, name);
            }
        }
        for (const Parameter& parameter : m_target.parameters) {
            if (parameter.role == Role::Weight && m_source.weights->holdingsOf(parameter.name).empty())
                report("weight-missing", Severity::Error, m_source, parameter.name,
                       "has no tensor for weights that the target lists",
                       "Check that these are the weights that were converted, and that all stages are there.");
        }
        Verification result{.tensors = m_equal, .bytes = m_comparer.bytesRead()};
        if (!m_skipped.empty())
            result.report.notChecked.push_back(fmt::format(
                "{}, such as {}, for which the target has no place.",
                countText(std::ssize(m_skipped), "tensor of the source", "tensors of the source"), m_skipped.front()));
        result.report.notChecked.emplace_back("Whether the target model orders the rows of fused weights, such as QKV "
                                              "and gate/up, as the source does. No file records it.");
        return result;
    }

private:
    void report(std::string code, Severity severity, const Strategy& side, std::string_view name, std::string message,
                std::string remedy)
    {
        m_findings.add(
            {std::move(code), severity, side.weights->path.string(), {}, std::move(message), std::move(remedy)}, name);
    }

    void verify(std::string_view name, const StoredTensor& stored)
    {
        const Parameter* from = m_source.find(name);
        const Parameter* to = m_target.find(name);
        const bool counter = !from && checkedProduct(stored.shape) == 1;
        const bool saved = to ? to->storage != Storage::Absent : !m_target.weights->holdingsOf(name).empty();
        const bool unifiedGradient = to && to->role == Role::Gradient && !m_target.weights->perRank;
        const bool merged = m_target.format == StrategyFormat::Derived && m_target.guess.empty();
        // What the target model lacks is copied unconverted, or dropped; either way nobody will load it.
        const bool unwanted =
            !to && (from ? from->role != Role::Weight || !saved : !saved && !merged && !lostWithStage(name));
        if (unwanted || (from && from->storage == Storage::Absent) || (!saved && (counter || unifiedGradient)))
            return m_skipped.push_back(name);
        if (!saved)
            return report("tensor-missing", Severity::Error, m_target, name, "lacks tensors that the source holds",
                          "`shardscope check --target` on the source names the usual causes, such as a missing stage.");
        const SavedTensor source(m_source, name, m_files);
        const SavedTensor target(m_target, name, m_files);
        if (source.shape() != target.shape() || source.dtype() != target.dtype())
            return m_findings.addAlike(
                {.code = source.shape() != target.shape() ? "shape-differs" : "type-differs",
                 .severity = counter ? Severity::Warning : Severity::Error,
                 .file = m_target.weights->path.string(),
                 .message = fmt::format("holds {}{}, but the source holds {}{}", target.dtype().name,
                                        listText(target.shape()), source.dtype().name, listText(source.shape())),
                 .remedy = "A conversion keeps shapes and types. Check that the target's strategy lists the tensor."},
                name);
        if (to && to->storage == Storage::Whole && m_target.weights->perRank)
            report("weights-whole", Severity::Warning, m_target, name,
                   "every rank holds whole tensors although the strategy splits them",
                   "They load, but a further conversion would take them for slices.");
        const bool complete = !to || checkEveryRank(*to);
        std::vector<Finding> differences = m_comparer.compare(source, target);
        m_equal += complete && differences.empty() ? 1 : 0;
        for (Finding& finding : differences) {
            // Ranks may count steps and sum gradients each for itself.
            if (counter || (finding.code == "replicas-differ" && from && from->role == Role::Gradient))
                finding.severity = Severity::Warning;
            m_findings.add(finding, name);
        }
    }

    bool lostWithStage(std::string_view name) const
    {
        return m_source.weights->copiesOf(name, 0, m_source.devices()).empty();
    }

    bool checkEveryRank(const Parameter& parameter)
    {
        const Weights& weights = *m_target.weights;
        if (!weights.perRank || m_deduplicated)
            return true;
        std::vector<Rank> lacking;
        for (const StageLayout& entry : parameter.stages) {
            const Rank first = entry.stage * m_target.devicesPerStage;
            const std::vector<Copy> copies = weights.copiesOf(parameter.name, first, first + m_target.devicesPerStage);
            auto copy = copies.begin();
            for (Rank rank = first; rank < first + m_target.devicesPerStage; ++rank) {
                if (copy != copies.end() && copy->file->rank == rank)
                    ++copy;
                else
                    lacking.push_back(rank);
            }
        }
        if (!lacking.empty())
            report("tensor-missing", Severity::Error, m_target, parameter.name,
                   fmt::format("lacks tensors on {} {}", lacking.size() == 1 ? "rank" : "ranks", ranksText(lacking)),
                   "Convert for those ranks again. Files saved with remove_redundancy pass only where they say so.");
        return lacking.empty();
    }

    const Strategy& m_source;
    const Strategy& m_target;
    FindingList& m_findings;
    const bool m_deduplicated = m_target.weights->markedDeduplicated();
    OpenFiles m_files;
    ValueComparer m_comparer;
    std::vector<std::string_view> m_skipped;
    Index m_equal = 0;
};

} // namespace

Verification verifyConversion(const Strategy& source, Strategy target, const Path& targetWeights,
                              const Progress& progress)
{
    requireWeights(source);
    FindingList findings;
    takeSourceShapes(source, target, findings);
    attachWeights(target, readWeights(targetWeights, progress), progress);
    requireWeights(target);
    for (const Strategy* side : std::array<const Strategy*, 2>{&source, &target}) {
        for (const Finding& finding : side->findings)
            findings.add(finding);
    }
    Verification result = Verifier(source, target, findings, progress).run();
    result.report.findings = findings.take();
    return result;
}

} // namespace shardscope
