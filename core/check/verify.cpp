#include "core/check/verify.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/check/output_config.h"
#include "core/check/value_comparison.h"
#include "core/family/wrappers.h"
#include "core/frameworks/block_opening.h"
#include "core/frameworks/frameworks.h"
#include "core/model/finding_list.h"
#include "core/model/saved_values.h"
#include "core/targets/targets.h"

#include <fmt/format.h>

#include "core/check/adapter.h"
#include "core/check/context.h"
#include "core/layout/shape_gap.h"
#include "core/model/names.h"
#include "core/pairing/convert_advice.h"
#include "core/pairing/forms.h"
#include "core/pairing/layout_change.h"
#include <algorithm>
#include <array>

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

/// A training script saves a model under a key such as "model". This gives the target those names, and returns the
/// mapping from them.
TensorMapping takeWrappedNames(ShardedModel& target, const TensorMapping& mapping)
{
    const Checkpoint& saved = *target.checkpoint;
    std::map<std::string, std::string> savedNames;
    for (const std::string& name : saved.names) {
        for (const std::string& plain : {unwrappedName(name), strippedName(unwrappedName(name), "model.")})
            savedNames.emplace(plain, name);
    }
    std::map<std::string, std::string> listed;
    for (Parameter& parameter : target.parameters) {
        const auto found = savedNames.find(parameter.name);
        if (saved.holds(parameter.name) || found == savedNames.end())
            continue;
        listed.emplace(found->second, parameter.name);
        parameter.name = found->second;
        parameter.storage = Storage::Slices;
    }
    sortByName(target.parameters);
    return [mapping, listed](const std::string& name) {
        const auto found = listed.find(name);
        return mapping(found == listed.end() ? name : found->second);
    };
}

/// A comparison of a file with itself proves nothing, and deleting the source would lose both.
std::optional<Finding> sharedFileError(const Checkpoint& source, const Checkpoint& output)
{
    std::multimap<std::uint64_t, const Path*> byInode;
    for (const Path& file : source.files)
        byInode.emplace(stampOf(file).inode, &file);
    for (const Path& file : output.files) {
        const auto [first, end] = byInode.equal_range(stampOf(file).inode);
        for (const auto& [inode, own] : std::ranges::subrange(first, end)) {
            if (std::error_code ignored; std::filesystem::equivalent(*own, file, ignored))
                return Finding{.code = "output-is-input",
                               .file = file.string(),
                               .message = fmt::format("is the source's own file {}, or a link to it", own->string()),
                               .remedy = "Pass the converted weights with --target-weights. To test the source by "
                                         "itself, run \"shardscope check --crc\"."};
        }
    }
    return std::nullopt;
}

class Verifier {
public:
    Verifier(const ShardedModel& source, const ShardedModel& target, const TensorMapping& mapping,
             const VerifyOptions& options, const Progress& progress)
        : m_source(source)
        , m_options(options)
        , m_values(source, options.castTo)
        , m_target(target)
        , m_sourceFiles(requireCheckpoint(source))
        , m_targetFiles(requireCheckpoint(target))
        , m_excluded(options.filter, source, &target, mapping)
        , m_scales(scalesOf(source))
        , m_ordersDiffer(orderTest(source, target))
        , m_progress(progress)
        , m_meter(progress, "Comparing", bytesOnDisk(m_sourceFiles) + bytesOnDisk(m_targetFiles))
    {
        for (const Parameter& parameter : target.parameters) {
            if (parameter.role == Role::OptimizerState && isInOutput(parameter.name, &parameter))
                m_convertedState.insert(prefixIn(parameter.name));
        }
        if (!target.architecture || outputFormOf(target) != OutputForm::HuggingFace)
            return;
        for (const std::string& name : m_targetFiles.names) {
            if (const std::optional<Weight> weight = target.architecture->findLoaded(name))
                m_loaded.emplace(*weight, name);
        }
    }

    /// `isDue` tells which of the source's tensors the target must have.
    Verification run(const TensorMapping& mapping, const std::function<bool(std::string_view)>& isDue)
    {
        checkBothSides();
        for (const std::string_view own : tensorNamesOf(m_target)) {
            const std::string name(own);
            const bool listed = m_target.find(name) != nullptr;
            if (isSavedOtherwise(name))
                continue;
            const std::string saved = savedNameOf(name);
            reportingErrors(name, [&] {
                verify(saved, m_target.find(saved), listed ? mapping(name) : sourceOfUnlisted(name, mapping));
            });
        }
        for (const std::string& name : m_sourceFiles.names | std::views::filter(isDue))
            reportingErrors(name, [&] { accountForSource(name); });
        Verification done{.result = {m_findings.take(), notChecked()},
                          .tensors = m_equal,
                          .bytes = m_meter.done(),
                          .leftOut = {m_leftOut.begin(), m_leftOut.end()},
                          .onlyInOutput = m_onlyInOutput,
                          .differences = m_differences};
        m_excluded.applyTo(done.result);
        if (auto lost =
                lostScales(m_source, m_scales, [&](const std::string& name) { return m_excluded.contains(name); }))
            done.result.findings.insert(done.result.findings.begin(), std::move(*lost));
        offerConvert(done.result.findings, m_source, &m_target);
        allowErrors(done.result.findings, m_options.allowed);
        if (m_equal == 0 && m_differences.empty() && !hasErrors(done.result.findings))
            done.result.findings.insert(done.result.findings.begin(), {.code = "nothing-compared",
                                                                       .file = m_targetFiles.path.string(),
                                                                       .message = "no tensor was compared",
                                                                       .remedy = "Exclude fewer tensors."});
        return done;
    }

private:
    static std::string_view prefixIn(std::string_view name) { return name.substr(0, name.find('.')); }

    std::vector<MappedPart> sourceOfUnlisted(const std::string& name, const TensorMapping& mapping) const
    {
        // No loader finds a name with a wrapper.
        if (unwrappedName(name) != name)
            return byName(name);
        // transformers would use a saved head even if it is tied, so the head must equal the embedding.
        const std::optional<Architecture>& architecture = m_target.architecture;
        const std::optional<Weight> weight = architecture ? architecture->find(name) : std::nullopt;
        std::vector<MappedPart> parts = mapping(name);
        if (!weight || weight->row->site != Site::Head || isSaved(m_source, parts.front().source))
            return parts;
        return mapping(architecture->nameOf({&architecture->embedding()}));
    }

    /// transformers loads experts packed or apart, and some weights under older names.
    bool isSavedOtherwise(const std::string& name) const
    {
        std::optional<Weight> weight = m_loaded.empty() ? std::nullopt : m_target.architecture->find(name);
        if (!weight || m_targetFiles.holds(name))
            return false;
        const Weight other{weight->row, weight->layer, weight->predicts, 0, 0, !weight->joined};
        return m_loaded.contains(*weight) || m_loaded.contains(other);
    }

    /// A tied pair may be saved under only one of its names. This gives the name that the output has, or else `name`.
    std::string savedNameOf(const std::string& name) const
    {
        const auto isTied = [&](const Weight& weight) {
            return m_target.architecture->isTiedHead(weight)
                   || (weight.row == &m_target.architecture->embedding()
                       && (*m_target.architecture)[Setting::TiedHead] != 0);
        };
        const std::optional<Weight> weight =
            m_loaded.empty() || m_targetFiles.holds(name) ? std::nullopt : m_target.architecture->find(name);
        if (!weight || !isTied(*weight))
            return name;
        const auto saved = std::ranges::find_if(m_loaded, isTied, [](const auto& entry) { return entry.first; });
        return saved == m_loaded.end() ? name : std::string(saved->second);
    }

    void checkBothSides()
    {
        std::set<Finding> reported;
        for (const ShardedModel* side : {&m_source, &m_target}) {
            for (Finding& finding : checkData(*side, m_progress)) {
                // What the output lacks is reported tensor by tensor, where it is known whether the source has it.
                if (side == &m_target
                    && (finding.code == "weight-missing" || finding.code == "slice-missing"
                        || finding.code == "weight-unlisted"))
                    continue;
                if (finding.code == "stage-alone")
                    finding.severity = Severity::Error;
                spareMerged({&finding, 1}, m_target);
                if (finding.severity == Severity::Error) {
                    for (const std::string& name : finding.parameters)
                        m_blamed.emplace(finding.code, name);
                }
                if (reported.insert(finding).second)
                    m_findings.add(finding);
            }
        }
    }

    void reportingErrors(const std::string& name, const std::function<void()>& work)
    {
        try {
            work();
        } catch (const InputError& error) {
            const std::string& code = error.finding.code;
            // Slices that do not fit have been reported while reading, with their figures.
            const bool misfit =
                code == "slice-shape-wrong"
                && std::ranges::any_of(std::array{code.c_str(), "type-differs", "weights-one-rank"},
                                       [&](const char* cause) { return m_blamed.contains({cause, name}); });
            if (code == "weight-unlisted" && isKnownState(name))
                m_leftOut.insert(name);
            else if (!misfit && !m_blamed.contains({code, name}))
                m_findings.add(error.finding, name);
        }
    }

    void report(std::string code, Severity severity, const Checkpoint& side, std::string_view name, std::string message,
                std::string remedy)
    {
        m_findings.add({std::move(code), severity, side.path.string(), {}, std::move(message), std::move(remedy)},
                       name);
    }

    bool isTrainingState(std::string_view name) const
    {
        return isKnownState(name) || isCounter(name, m_source, &m_target);
    }

    bool isInOutput(std::string_view name, const Parameter* to) const
    {
        return m_targetFiles.holds(name) && (!to || to->storage != Storage::Absent);
    }

    /// `to` is null for a tensor that the target's files hold but its model does not list.
    void verify(const std::string& name, const Parameter* to, const std::vector<MappedPart>& parts)
    {
        const bool hasSource = !parts.empty() && std::ranges::all_of(parts, [&](const MappedPart& part) {
            return isSaved(m_source, part.source);
        });
        if (hasSource) {
            for (const MappedPart& part : parts)
                m_used[part.source].push_back(part.from);
        }
        if (m_excluded.contains(name))
            return;
        if (isWholeTensor(parts) && m_ordersDiffer(name) && isInOutput(name, to))
            return m_findings.add(rowOrderError(m_source, m_target), name);
        if (!hasSource)
            return accountForSourceless(name, to);
        const std::string& origin = parts.front().source;
        if (!isInOutput(name, to))
            return accountForMissing(name, origin);
        // State that the target model lacks was copied unconverted, and nobody will load it.
        if (!to && m_source.find(origin) && isKnownState(origin)) {
            m_leftOut.insert(origin);
            return;
        }
        compare(name, to, parts);
    }

    void accountForSourceless(const std::string& name, const Parameter* to)
    {
        const bool saved = isInOutput(name, to);
        if (saved)
            m_onlyInOutput.push_back(name);
        if (isTrainingState(name) || m_blamed.contains({"weight-missing", name}))
            return;
        if (to)
            report("weight-missing", Severity::Error, m_sourceFiles, name,
                   "has no tensor for weights that the target lists",
                   "Check that these are the weights that were converted, and that all stages are there. If the "
                   "weights are new, pass --exclude.");
        else
            report("only-in-output", Severity::Error, m_targetFiles, name,
                   "holds weights that the source does not have, so they were compared with nothing",
                   "Check that the output is from this source. If the weights are new, pass --exclude.");
    }

    /// A whole kind of state may be left out. A gap within one kind is a loss.
    void accountForMissing(const std::string& name, const std::string& origin)
    {
        if (isPassedOver(origin, m_source) && m_target.wholeKind != WholeKind::Merged)
            return m_findings.add(passedOverNote(m_source), origin);
        const bool ofOptimizer = roleByPrefix(name) == Role::OptimizerState && !m_targetFiles.holds(name);
        if (!isTrainingState(name) || (ofOptimizer && m_convertedState.contains(prefixIn(name))))
            return report(
                "tensor-missing", Severity::Error, m_targetFiles, name, "lacks tensors that the source holds",
                "Run \"shardscope check --target\" on the source. It finds the usual causes, such as a missing stage. "
                "If the tensors were left out on purpose, pass --exclude.");
        m_leftOut.insert(origin);
        if (ofOptimizer && m_target.origin == Origin::Files)
            report("state-not-saved", Severity::Warning, m_targetFiles, name,
                   "lacks optimizer state that the source holds and the target lists",
                   "Training cannot resume exactly from these files. If that is intended, pass --weights-only.");
    }

    void compare(const std::string& name, const Parameter* to, const std::vector<MappedPart>& parts)
    {
        const Severity ofDifference = isCounter(name, m_source, &m_target) ? Severity::Warning : Severity::Error;
        const MappedTensor source(m_values, parts, isWholeTensor(parts) ? Shape() : m_targetFiles.locate(name).shape);
        const StoredTensor target = m_targetFiles.locate(name);
        if (const bool reshaped = source.shape() != target.shape; reshaped || source.dtype() != target.dtype)
            return m_findings.addAlike(
                {.code = reshaped ? "shape-differs" : "type-differs",
                 .severity = ofDifference,
                 .file = m_targetFiles.path.string(),
                 .message = fmt::format("holds {}{}, but the source holds {}{}{}", target.dtype.name,
                                        listText(target.shape), source.dtype().name, listText(source.shape()),
                                        reshaped ? ". " + shapeGapText(target.shape, source.shape()) : ""),
                 .remedy = reshaped ? "A conversion keeps shapes. Check that the target's strategy lists the tensor."
                                    : "If the weights were cast on purpose, pass their new type with --dtype."},
                name);
        if (to && to->storage == Storage::Whole && m_targetFiles.perRank)
            report("weights-whole", Severity::Warning, m_targetFiles, name,
                   "every rank holds whole tensors, although the strategy splits them",
                   "These files load, but a further conversion would take the whole tensors for slices.");
        if (!target.strayRanks.empty()) {
            m_onlyInOutput.push_back(name);
            report("only-in-output", Severity::Warning, m_targetFiles, name,
                   fmt::format("also holds tensors on {}, outside their stage. Those copies were not compared",
                               namedRanks(target.strayRanks)),
                   "The ranks of another stage do not load them.");
        }
        const bool complete = checkEveryRank(target, ofDifference);
        std::vector<Finding> differences = m_comparer.compare(source, target, std::array{wholeRegion(target.shape)});
        m_equal += complete && differences.empty() ? 1 : 0;
        if (!differences.empty() && differences.back().code != "replicas-differ"
            && isTolerated(source, target, differences.back()))
            differences.pop_back();
        for (Finding& finding : differences) {
            finding.severity =
                mayDifferByRank(name) && finding.code == "replicas-differ" ? Severity::Warning : ofDifference;
            m_findings.add(finding, name);
        }
    }

    /// Measures the difference, and adds the figures to its finding.
    bool isTolerated(const MappedTensor& source, const StoredTensor& target, Finding& finding)
    {
        ValueDistance& distance = m_differences.emplace_back(distanceBetween(source, target, m_meter));
        distance.isTolerated = m_options.tolerance && isFloating(target.dtype) && distance.replicasAgree
                               && distance.largest <= *m_options.tolerance;
        finding.message += fmt::format(". {} of {} differ, by up to {:.3g}", numberText(distance.differing),
                                       countText(distance.elements, "element"), distance.largest);
        if (!distance.replicasAgree)
            finding.message += ". The replicas also differ from each other";
        return distance.isTolerated;
    }

    bool checkEveryRank(const StoredTensor& tensor, Severity severity)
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
            report("tensor-missing", severity, m_targetFiles, tensor.name, "lacks tensors on " + namedRanks(lacking),
                   "Convert again for these ranks. Files that were saved with remove_redundancy pass only if they all "
                   "record that.");
        return lacking.empty();
    }

    /// Every element of a source tensor must go into the target, unless it is training state.
    void accountForSource(const std::string& name)
    {
        if (m_excluded.contains(name) || m_blamed.contains({"weight-missing", name}))
            return;
        const auto used = m_used.find(name);
        // A merged target has a place for every tensor, even one that the strategy does not list.
        if (used == m_used.end() && isTrainingState(name) && !m_target.wholeKind) {
            m_leftOut.insert(name);
        } else if (used == m_used.end() && isStrayScalar(name, m_source) && !m_scales.contains(name)
                   && m_target.wholeKind != WholeKind::Merged) {
            m_leftOut.insert(name);
            m_findings.add(strayScalarNote(m_source), name);
        } else if (used == m_used.end()) {
            accountForMissing(name, name);
        } else if (std::ranges::count(used->second, std::optional<Region>()) == 0) {
            Index unused = checkedProduct(m_sourceFiles.locate(name).shape);
            for (const std::optional<Region>& region : used->second)
                unused -= elementsIn(*region);
            if (unused > 0)
                m_findings.addAlike(
                    {.code = "tensor-missing",
                     .file = m_targetFiles.path.string(),
                     .message = fmt::format("has no place for {} of a source tensor", countText(unused, "element")),
                     .remedy = "Check that both sides are the same model."},
                    name, "part");
        }
    }

    std::vector<std::string> notChecked() const
    {
        std::vector<std::string> sentences;
        if (const std::vector<std::string> names(m_leftOut.begin(), m_leftOut.end()); !names.empty())
            sentences.push_back(fmt::format("{} of training state that the output does not use: {}.",
                                            countText(std::ssize(names), "tensor"), someOf(names)));
        if (!m_onlyInOutput.empty())
            sentences.push_back(fmt::format("{} that only the output has: {}.",
                                            countText(std::ssize(m_onlyInOutput), "tensor"), someOf(m_onlyInOutput)));
        listUnreadFiles(m_sourceFiles, sentences, m_options.checkedFiles);
        if (m_targetFiles.path != m_sourceFiles.path)
            listUnreadFiles(m_targetFiles, sentences, m_options.checkedFiles);
        if (const std::optional<std::string> doubt = rowOrderDoubt(m_source, m_target))
            sentences.push_back(*doubt);
        return sentences;
    }

    const ShardedModel& m_source;
    const VerifyOptions& m_options;
    SourceValues m_values;
    const ShardedModel& m_target;
    const Checkpoint& m_sourceFiles;
    const Checkpoint& m_targetFiles;
    Exclusions m_excluded;
    Scales m_scales;
    std::function<bool(std::string_view)> m_ordersDiffer;
    const Progress& m_progress;
    FindingList m_findings;
    ByteMeter m_meter;
    ValueComparer m_comparer{m_meter};
    /// The codes and tensors of the errors that the data rules found, so that none is reported twice.
    std::set<std::pair<std::string, std::string>> m_blamed;
    /// The prefixes of the optimizer state that the output has.
    std::set<std::string_view> m_convertedState;
    /// The regions of each source tensor that go into the target. No region means the whole tensor.
    std::map<std::string, std::vector<std::optional<Region>>> m_used;
    /// For a Hugging Face folder of a known family, the weights that transformers finds in it, with their names.
    std::map<Weight, std::string_view> m_loaded;
    NameSet m_leftOut;
    std::vector<std::string> m_onlyInOutput;
    std::vector<ValueDistance> m_differences;
    Index m_equal = 0;
};

/// Takes the adapter's tensors out of the target. They are in a folder of their own.
std::optional<ShardedModel> takeAdapter(ShardedModel& target)
{
    if (!hasAdapter(target))
        return std::nullopt;
    ShardedModel adapter{.origin = Origin::Made, .wholeKind = WholeKind::HuggingFace, .path = target.path};
    std::ranges::copy_if(target.parameters, std::back_inserter(adapter.parameters), isInAdapter, &Parameter::name);
    std::erase_if(target.parameters, [](const Parameter& parameter) { return isInAdapter(parameter.name); });
    return adapter;
}

void verifyAdapter(const ShardedModel& source, ShardedModel adapter, const Path& folder, const VerifyOptions& options,
                   Verification& done, const Progress& progress)
{
    const TensorMapping mapping = mappingBetween(source, adapter, true);
    const Exclusions excluded(options.filter, source, &adapter, mapping);
    if (std::ranges::all_of(adapter.parameters,
                            [&](const Parameter& parameter) { return excluded.contains(parameter.name); }))
        return;
    adapter = openOutput(source, std::move(adapter), folder / "adapter_model.safetensors", mapping, progress);
    Verification own = Verifier(source, adapter, mapping, options, progress).run(mapping, [](std::string_view name) {
        return isAdapterTensor(name) && !isKnownState(name);
    });
    done.tensors += own.tensors;
    done.bytes += own.bytes;
    std::ranges::move(own.differences, std::back_inserter(done.differences));
    std::vector<Finding>& findings = done.result.findings;
    std::ranges::copy_if(own.result.findings, std::back_inserter(findings), [&](const Finding& finding) {
        return finding.severity == Severity::Error && std::ranges::count(findings, finding) == 0;
    });
    verifyAdapterConfig(source, adapter, folder / adapterConfigName, done.result);
}

} // namespace

Verification verifyConversion(const ShardedModel& source, const ShardedModel& target, const TensorMapping& mapping,
                              const VerifyOptions& options, const Progress& progress)
{
    requireTensors(source);
    requireTensors(target);
    return Verifier(source, target, mapping, options, progress).run(mapping, [&](std::string_view name) {
        return target.wholeKind != WholeKind::HuggingFace || !isAdapterTensor(name) || isKnownState(name);
    });
}

Verification verifyOutput(const ShardedModel& source, ShardedModel& target, const Path& targetWeights,
                          const VerifyOptions& options, const Progress& progress)
{
    if (source.translated && target.architecture)
        return verifyOutput(*source.translated, target, targetWeights, options, progress);
    TensorMapping mapping = mappingBetween(source, target, true);
    const bool keepsNames = target.wholeKind == WholeKind::Merged;
    const std::optional<ShardedModel> adapter = takeAdapter(target);
    target = openOutput(source, std::move(target), targetWeights, mapping, progress);
    if (keepsNames && blockFormatAt(targetWeights))
        mapping = takeWrappedNames(target, mapping);
    if (std::optional<Finding> error = sharedFileError(*source.checkpoint, *target.checkpoint))
        return {.result = {.findings = {std::move(*error)}}};

    VerifyOptions ofWeights = options;
    ofWeights.checkedFiles = {targetWeights / "config.json"};
    if (adapter)
        ofWeights.checkedFiles.insert(ofWeights.checkedFiles.end(),
                                      {targetWeights / adapterFolder, adapterSettingsOf(source).value_or(Path())});
    Verification done = verifyConversion(source, target, mapping, ofWeights, progress);
    std::vector<Finding>& findings = done.result.findings;
    if (source.checkpoint->provesFiles)
        std::ranges::move(checkChecksums(source, progress).findings, std::back_inserter(findings));
    if (std::optional<Finding> error = unknownRowOrder(source))
        findings.push_back(std::move(*error));
    try {
        verifyConfig(source, target, targetWeights, done.result);
        if (adapter)
            verifyAdapter(source, *adapter, targetWeights / adapterFolder, options, done, progress);
    } catch (const InputError& error) {
        findings.push_back(error.finding);
    }
    allowErrors(findings, options.allowed);
    sortBySeverity(findings);
    return done;
}

ShardedModel openOutput(const ShardedModel& source, ShardedModel target, const Path& targetWeights,
                        const TensorMapping& mapping, const Progress& progress)
{
    requireCheckpoint(source);
    takeSourceShapes(source, target, mapping);
    attachCheckpoint(target, targetWeights, progress);
    return target;
}

} // namespace shardscope
