#include "core/check/exclusions.h"
#include "core/base/text.h"
#include "core/checkpoint/checkpoint.h"
#include "core/checkpoint/chunks.h"
#include "core/checkpoint/reading.h"
#include "core/model/names.h"
#include "core/model/scales.h"
#include "core/targets/targets.h"
#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <fnmatch.h>

namespace shardscope {

namespace {

/// PyTorch's optimizer names a weight without the key under which the model is saved, such as "model.". This is the
/// prefix with which most of the optimizer's names are those of weights.
std::string keyOfModel(const std::set<std::string_view>& names)
{
    std::set<std::string_view> ofOptimizer;
    for (const std::string_view name : names) {
        if (const std::string_view weight = weightNameOf(name); weight != name)
            ofOptimizer.insert(weight);
    }
    std::map<std::string_view, Index> votes{{"", 0}};
    for (const std::string_view name : names) {
        if (!isKnownState(name)) {
            for (const std::string_view part : nameParts(name)) {
                const std::size_t start = part.data() - name.data();
                if (ofOptimizer.contains(name.substr(start)))
                    ++votes[name.substr(0, start)];
            }
        }
    }
    const auto score = [](const auto& vote) { return std::pair(vote.second, vote.first.ends_with("model.")); };
    return std::string(std::ranges::max_element(votes, {}, score)->first);
}

/// A slice of one element is not enough: every rank may hold one element of a vector.
bool isSingleNumber(std::string_view name, const ShardedModel& model)
{
    if (!model.checkpoint || !model.checkpoint->holds(name)
        || elementsIn(model.checkpoint->firstSlice(name).region) != 1)
        return false;
    const Parameter* parameter = model.find(name);
    if (!parameter)
        return true;
    if (parameter->tensor.shape)
        return checkedProduct(*parameter->tensor.shape) == 1;
    return parameter->isValid() && parameter->stages.front().layout->sliceCount() == 1;
}

} // namespace

std::set<std::string_view> tensorNamesOf(const ShardedModel& model)
{
    std::set<std::string_view> names;
    if (model.checkpoint)
        names.insert(model.checkpoint->names.begin(), model.checkpoint->names.end());
    for (const Parameter& parameter : model.parameters)
        names.insert(parameter.name);
    return names;
}

bool isCounter(std::string_view name, const ShardedModel& source, const ShardedModel* target)
{
    if (source.find(name) || (target && target->find(name)))
        return false;
    for (const ShardedModel* model : {&source, target}) {
        if (!model || !model->checkpoint || !model->checkpoint->holds(name))
            continue;
        return isCounterName(name) && isSingleNumber(name, *model);
    }
    return false;
}

bool isStrayScalar(std::string_view name, const ShardedModel& source)
{
    const std::optional<Architecture>& architecture = source.architecture;
    return architecture && !architecture->recognised && !architecture->find(name) && isSingleNumber(name, source);
}

namespace {

/// False if either cannot be read.
bool haveEqualValues(const Checkpoint& checkpoint, std::string_view first, std::string_view second)
{
    try {
        const std::array tensors{checkpoint.locate(first), checkpoint.locate(second)};
        bool equal = tensors[0].shape == tensors[1].shape && tensors[0].dtype == tensors[1].dtype;
        OpenFiles files;
        std::array<std::vector<char>, 2> values;
        forEachChunk(tensors[0].shape, chunkElements(tensors[0]), [&](const Chunk& chunk) {
            for (std::size_t at = 0; equal && at < values.size(); ++at) {
                values[at].resize(chunk.elements * tensors[at].dtype.bytes);
                readRegion(tensors[at], chunk.region, values[at], files);
            }
            equal = equal && values[0] == values[1];
        });
        return equal;
    } catch (const InputError&) {
        return false;
    }
}

} // namespace

bool isPassedOver(std::string_view name, const ShardedModel& source)
{
    if (!source.architecture || source.architecture->form != Form::HuggingFace)
        return false;
    const Architecture& architecture = *source.architecture;
    const std::optional<Weight> weight = architecture.find(name);
    if (!weight || !architecture.isTiedHead(*weight) || !source.checkpoint->holds(name))
        return !weight && architecture.passesOver(name);
    return std::ranges::any_of(source.checkpoint->names, [&](const std::string& other) {
        return architecture.find(other) == Weight{&architecture.embedding()}
               && haveEqualValues(*source.checkpoint, name, other);
    });
}

Finding passedOverNote(const ShardedModel& source)
{
    return {.code = "state-only-in-source",
            .severity = Severity::Note,
            .file = source.path.string(),
            .message = "has tensors that transformers does not use, and that the output does not have"};
}

void spareMerged(std::span<Finding> findings, const ShardedModel& target)
{
    for (Finding& finding : findings) {
        if (target.wholeKind == WholeKind::Merged
            && (finding.code == "config-contradicts" || finding.code == "config-invalid")
            && finding.severity == Severity::Error)
            finding.severity = Severity::Warning;
    }
}

Finding strayScalarNote(const ShardedModel& source)
{
    return {.code = "scalar-left-out",
            .severity = Severity::Note,
            .file = source.path.string(),
            .message = fmt::format("has single numbers that a {} model does not use, so they are left out",
                                   source.architecture->family->title),
            .remedy = "The target merged keeps them."};
}

void Exclusions::addStateOfExcluded(const std::set<std::string_view>& names, const ShardedModel& source)
{
    const std::string key = isNamedByScript(source) ? keyOfModel(names) : "";
    for (const std::string_view name : names) {
        const std::string_view weight = weightNameOf(name);
        if (weight != name && contains(key + std::string(weight)))
            m_names.emplace(name);
    }
    for (const auto& [scale, weight] : scalesOf(source)) {
        if (contains(weight))
            m_names.emplace(scale);
    }
}

Exclusions::Exclusions(const TensorFilter& filter, const ShardedModel& source, const ShardedModel* target,
                       const TensorMapping& mapping)
    : m_unmatched(filter.globs)
{
    if (filter.globs.empty() && !filter.weightsOnly)
        return;
    std::set<std::string_view> names = tensorNamesOf(source);
    if (target)
        names.merge(tensorNamesOf(*target));
    if (source.checkpoint && !filter.globs.empty())
        names.insert(source.checkpoint->otherEntries.begin(), source.checkpoint->otherEntries.end());
    for (const std::string_view own : names) {
        const std::string name(own);
        const std::string_view rest = own.substr(name.find('.') + 1);
        const bool mirrors = hasAmbiguousStatePrefix(name) && names.contains(rest);
        const std::string weight(mirrors ? rest : weightNameOf(name));
        const auto matches = [&](const std::string& glob) {
            return glob == name || ::fnmatch(glob.c_str(), name.c_str(), 0) == 0
                   || ::fnmatch(glob.c_str(), weight.c_str(), 0) == 0;
        };
        std::erase_if(m_unmatched, matches);
        if (std::ranges::any_of(filter.globs, matches)
            || (filter.weightsOnly && (isKnownState(name) || mirrors || isCounter(name, source, target))))
            m_names.insert(name);
    }
    addStateOfExcluded(names, source);
    if (target && mapping) {
        for (const Parameter& parameter : target->parameters) {
            const std::vector<MappedPart> parts = mapping(parameter.name);
            if (!parts.empty()
                && std::ranges::all_of(parts, [&](const MappedPart& part) { return contains(part.source); }))
                m_names.insert(parameter.name);
        }
    }
}

void dropTensors(std::vector<Finding>& findings, const std::function<bool(const std::string&)>& isDropped)
{
    // These findings are about the whole run. The tensors that they name are only where it shows.
    constexpr std::array<std::string_view, 3> aboutTheRun{"ranks-beyond-devices", "ranks-disagree", "step-not-newest"};
    std::vector<Finding> kept;
    for (Finding& finding : findings) {
        const bool trimmed =
            std::ranges::count(aboutTheRun, finding.code) == 0 && std::erase_if(finding.parameters, isDropped) > 0;
        if (!trimmed || !finding.parameters.empty())
            kept.push_back(std::move(finding));
    }
    findings = std::move(kept);
}

void Exclusions::applyTo(CheckResult& result) const
{
    std::vector<Finding>& kept = result.findings;
    dropTensors(kept, [&](const std::string& name) { return contains(name); });
    for (const std::string& glob : m_unmatched)
        kept.push_back({.code = "option-unused",
                        .severity = Severity::Warning,
                        .message = fmt::format("--exclude \"{}\" matches no tensor", glob),
                        .remedy = "A pattern must match a whole name, as in \"lm_head.*\". Put it in quotes, so that "
                                  "the shell leaves it alone."});
    sortBySeverity(kept);
    result.excluded.assign(m_names.begin(), m_names.end());
    if (!m_names.empty())
        result.notChecked.insert(result.notChecked.begin(),
                                 fmt::format("{} that you excluded: {}.", countText(std::ssize(m_names), "tensor"),
                                             someOf(result.excluded)));
}

} // namespace shardscope
