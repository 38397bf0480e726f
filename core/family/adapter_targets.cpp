#include "core/family/adapter_targets.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <regex>

namespace shardscope {
namespace {

std::string_view adapterSection(bool dynamic)
{
    return dynamic ? "lora_config" : "pet_config";
}

/// None for an empty text.
std::optional<std::regex> modulePattern(const std::string& text, bool dynamic, std::string_view key)
{
    constexpr std::size_t longest = 1000;
    if (text.empty())
        return std::nullopt;
    try {
        if (text.size() <= longest)
            return std::regex(text, std::regex::ECMAScript | std::regex_constants::__polynomial);
    } catch (const std::regex_error&) { // NOLINT(bugprone-empty-catch): the error below says so
    }
    throw InputError("config-invalid",
                     fmt::format("{}.{} is \"{:.60}\", which Shardscope cannot read as a regular expression",
                                 adapterSection(dynamic), key, text),
                     "Write names of modules with | between them, such as linear_qkv|linear_fc2.");
}

} // namespace

struct AdapterTargets::Patterns {
    std::optional<std::regex> targets;
    std::optional<std::regex> excluded;
};

bool isLinearRow(const WeightRow& row)
{
    return row.across && row.further.empty() && row.site != Site::Embedding && row.split != Split::Experts
           && row.split != Split::Router;
}

AdapterTargets::AdapterTargets(const Job& job)
    : m_targets(job.adapter.targets)
    , m_dynamic(job.trainer == Trainer::Dynamic)
{
    m_patterns =
        std::make_shared<const Patterns>(Patterns{modulePattern(m_targets, m_dynamic, "target_modules"),
                                                  modulePattern(job.adapter.excluded, m_dynamic, "exclude_layers")});
}

bool AdapterTargets::adapts(const WeightRow& row, std::string_view weight) const
{
    const std::optional<std::regex>& targets = m_patterns->targets;
    const std::optional<std::regex>& excluded = m_patterns->excluded;
    if (!targets || !isLinearRow(row))
        return false;
    const std::string_view module = weight.substr(0, weight.rfind('.'));
    // A dynamic graph searches the module's whole path. A static one matches the start of each name in it.
    if (const std::string path = fmt::format("model.{}", module); m_dynamic)
        return std::regex_search(path, *targets) && (!excluded || !std::regex_search(path, *excluded));
    const auto begins = [](const auto& name, const std::regex& pattern) {
        return std::regex_search(name.begin(), name.end(), pattern, std::regex_constants::match_continuous);
    };
    return begins(module.substr(module.rfind('.') + 1), *targets)
           && std::ranges::none_of(std::views::split(module, '.'),
                                   [&](const auto& name) { return excluded && begins(name, *excluded); });
}

InputError AdapterTargets::noMatch() const
{
    return {"config-invalid",
            fmt::format("{}.target_modules is \"{:.60}\", which matches no linear layer", adapterSection(m_dynamic),
                        m_targets),
            "Name modules such as linear_qkv or linear_fc2. A legacy model has wq, wk, wv, wo, w1, w2 and w3."};
}

} // namespace shardscope
