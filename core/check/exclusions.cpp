#include "core/check/exclusions.h"
#include "core/base/text.h"
#include "core/checkpoint/checkpoint.h"
#include "core/model/names.h"
#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <fnmatch.h>

namespace shardscope {

NameSet tensorNamesOf(const ShardedModel& model)
{
    NameSet names;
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
        return isCounterName(name) && elementsIn(model->checkpoint->firstSlice(name).region) == 1;
    }
    return false;
}

Exclusions::Exclusions(const TensorFilter& filter, const ShardedModel& source, const ShardedModel* target,
                       const TensorMapping& mapping)
    : m_unmatched(filter.globs)
{
    if (filter.globs.empty() && !filter.weightsOnly)
        return;
    NameSet names = tensorNamesOf(source);
    if (target)
        names.merge(tensorNamesOf(*target));
    for (const std::string& name : names) {
        const std::string weight = roleByPrefix(name) == Role::Weight ? name : name.substr(name.find('.') + 1);
        const auto matches = [&](const std::string& glob) {
            return glob == name || ::fnmatch(glob.c_str(), name.c_str(), 0) == 0
                   || ::fnmatch(glob.c_str(), weight.c_str(), 0) == 0;
        };
        std::erase_if(m_unmatched, matches);
        if (std::ranges::any_of(filter.globs, matches)
            || (filter.weightsOnly && (isKnownState(name) || isCounter(name, source, target))))
            m_names.insert(name);
    }
    for (const Parameter& parameter : target&& mapping ? std::span(target->parameters) : std::span<const Parameter>()) {
        const std::vector<MappedPart> parts = mapping(parameter);
        if (!parts.empty() && std::ranges::all_of(parts, [&](const MappedPart& part) { return contains(part.source); }))
            m_names.insert(parameter.name);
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
    std::ranges::stable_sort(kept, std::greater(), &Finding::severity);
    result.excluded.assign(m_names.begin(), m_names.end());
    if (!m_names.empty())
        result.notChecked.insert(result.notChecked.begin(),
                                 fmt::format("{} that you excluded: {}.", countText(std::ssize(m_names), "tensor"),
                                             someOf(result.excluded)));
}

} // namespace shardscope
