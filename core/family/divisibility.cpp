#include "core/family/divisibility.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

std::string divisorsText(Index count)
{
    std::vector<Index> divisors;
    for (Index divisor = 1; divisor <= std::min<Index>(count, 1024); ++divisor) {
        if (count % divisor == 0)
            divisors.push_back(divisor);
    }
    return fmt::format("{}", fmt::join(std::span(divisors).first(std::min<std::size_t>(divisors.size(), 10)), ", "));
}

/// Whether transformers' plan needs no whole number of these on each device.
bool isSparedByPlan(const Architecture& architecture, Setting size)
{
    const Family& family = *architecture.family;
    if (size == Setting::KvHeads && family.gathersHeads)
        return true;
    if (architecture.form != Form::HuggingFace || size == Setting::Experts)
        return false;
    return size == Setting::Vocabulary || family.gathersHeads
           || std::ranges::none_of(architecture.rows(), [&](const WeightRow& row) {
                  return family.isCutByTp(row) && row.pieces.back().count.settings().contains(size);
              });
}

} // namespace

std::vector<IndivisibleSize> indivisibleSizes(const Architecture& architecture, const Degrees& degrees)
{
    struct Rule {
        Setting size;
        const char* code;
        const char* noun;
    };
    std::vector<IndivisibleSize> all;
    for (const auto& [size, code, noun] : {Rule{Setting::Heads, "heads-indivisible", "attention head"},
                                           Rule{Setting::KvHeads, "kv-heads-indivisible", "KV head"},
                                           Rule{Setting::Vocabulary, "vocabulary-indivisible", "token"},
                                           Rule{Setting::Experts, "experts-indivisible", "expert"}}) {
        const auto [name, degree] =
            size == Setting::Experts ? std::pair("ep", degrees.ep) : std::pair("tp", degrees.tp);
        const Index count = architecture[size];
        // Inference repeats KV heads, and a legacy model leaves such a vocabulary whole.
        if (count % degree == 0 || isSparedByPlan(architecture, size)
            || (size == Setting::KvHeads && architecture.form == Form::Inference && degree % count == 0)
            || (size == Setting::Vocabulary && architecture.naming().legacy))
            continue;
        all.push_back({size,
                       {.code = code,
                        .message = fmt::format("{}={} does not divide the {}{}{}", name, degree, countText(count, noun),
                                               size == Setting::Vocabulary ? " of the vocabulary" : "",
                                               architecture.recognised ? " that the tensors' shapes show" : ""),
                        .remedy = fmt::format("Choose {} from {}.", name, divisorsText(count))}});
    }
    return all;
}

} // namespace shardscope
