#include "core/graph/xla/op_name.h"

#include "core/base/text.h"
#include "core/graph/xla/hlo_module.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardscope::xla {
namespace {

constexpr int deepestTransform = 16;

/// JAX adds these parts itself.
bool isAddedByJax(std::string_view part)
{
    constexpr std::array words{"",           "while",
                               "body",       "cond",
                               "body_pred",  "closed_call",
                               "core_call",  "remat",
                               "checkpoint", "rematted_computation",
                               "shard_map"};
    return std::ranges::count(words, part) > 0 || part.starts_with("jit(") || part.starts_with("pjit(")
           || (part.starts_with("branch_") && part.ends_with("_fun"));
}

/// A transformation wraps the scopes that it applies to, as in transpose(jvp(layers)).
void addScopes(OpName& name, std::vector<std::string_view>& scopes, std::string_view part, int depth)
{
    if (part == "rematted_computation")
        name.pass = "recomputed";
    if (part.starts_with("transpose(") && name.pass == "forward")
        name.pass = "backward";
    if (isAddedByJax(part))
        return;
    const std::size_t open = part.find('(');
    if (part.find("->") < open) {
        name.equation = part;
    } else if (open != std::string_view::npos && part.ends_with(')') && depth < deepestTransform) {
        for (const std::string_view inner : splitOutsideBrackets(insideBrackets(part.substr(open)), '/'))
            addScopes(name, scopes, inner, depth + 1);
    } else if (scopes.empty() || scopes.back() != part) {
        scopes.push_back(part);
    }
}

OpName singleOpName(std::string_view text)
{
    OpName name;
    std::vector<std::string_view> parts = splitOutsideBrackets(text, '/');
    if (parts.empty())
        return name;
    // Older releases append the primitive's settings in square brackets.
    name.primitive = parts.back().substr(0, parts.back().find('['));
    parts.pop_back();
    std::vector<std::string_view> scopes;
    for (const std::string_view part : parts)
        addScopes(name, scopes, part, 0);
    name.scope = fmt::format("{}", fmt::join(scopes, "/"));
    if (name.pass == "forward" && containsAny(lowerCase(name.scope), {"optimizer", "optimiser"}))
        name.pass = "optimizer";
    return name;
}

} // namespace

std::vector<OpName> parseOpName(std::string_view text)
{
    text = text.substr(0, text.find(';'));
    const std::vector<std::string_view> parts = splitOutsideBrackets(text, '/');
    if (parts.empty() || parts.back().size() <= 2 || !parts.back().starts_with('(') || !parts.back().ends_with(')'))
        return {singleOpName(text)};
    const std::string prefix(text.substr(0, text.rfind(parts.back())));
    std::vector<OpName> names;
    for (const std::string_view ending : splitOutsideBrackets(insideBrackets(parts.back()), ':'))
        names.push_back(singleOpName(prefix + std::string(ending)));
    return names;
}

} // namespace shardscope::xla
