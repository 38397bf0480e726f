#include "core/family/wrappers.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardscope {
namespace {

bool beginsWithAny(std::string_view name, std::initializer_list<std::string_view> prefixes)
{
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// With its dot. It is empty if the name has only one part.
std::string_view firstPartOf(std::string_view name)
{
    return name.substr(0, name.find('.') + 1);
}

bool allBeginWith(std::span<const std::string> names, std::string_view prefix)
{
    return std::ranges::all_of(names, [&](const std::string& name) { return name.starts_with(prefix); });
}

/// Whether transformers has such a module at the top of a model with this configuration.
bool isOwnModule(std::string_view part, const Json& config)
{
    const std::string word(part.substr(0, part.size() - 1));
    return config.contains(word) || config.contains(word + "_config") || config.value("model_type", Json()) == word
           || beginsWithAny(part, {"model.", "transformer.", "encoder.", "decoder.", "backbone.", "language_model.",
                                   "text_model.", "vision_model.", "bert.", "roberta.", "gpt_neox.", "timm_model."});
}

/// Hugging Face's own names begin with one "model.", and their head lies outside it.
bool beginsWithWrapper(std::string_view name)
{
    return beginsWithAny(name, {"module.", "app.", "state.", "state_dict.", "model_state.", "model_state_dict.",
                                "model.model.", "model.module.", "model.lm_head."});
}

std::string withoutParts(std::string_view name, std::initializer_list<std::string_view> parts)
{
    std::string plain(name);
    for (const std::string_view part : parts) {
        for (std::size_t at = plain.find(part); at != std::string::npos; at = plain.find(part, at))
            plain.erase(at, part.size());
    }
    return plain;
}

std::string withoutTorchWrappers(std::string_view name)
{
    return withoutParts(name, {"_orig_mod.", "_fsdp_wrapped_module.", "_checkpoint_wrapped_module."});
}

} // namespace

std::string withoutInnerWrappers(std::string_view name)
{
    return withoutParts(withoutTorchWrappers(name), {peftModel, "base_layer.", "original_module."});
}

bool isAdapterTensor(std::string_view name)
{
    return containsAny(name,
                       {".lora_A.", ".lora_B.", ".lora_embedding_", ".lora_magnitude_vector", ".modules_to_save."});
}

std::string savedAdapterName(std::string_view name)
{
    std::string saved = withoutTorchWrappers(name);
    // transformers' own add_adapter puts no wrapper around the model.
    const std::size_t wrapper = saved.find(peftModel);
    saved = std::string(peftModel)
            + (wrapper == std::string::npos ? unwrappedName(saved) : saved.substr(wrapper + peftModel.size()));
    constexpr std::string_view copy = ".modules_to_save";
    const std::size_t mark = std::min(saved.rfind(".lora_"), saved.rfind(copy));
    const std::size_t own = saved.find('.', mark + 1);
    if (own == std::string::npos || saved.substr(own) == ".weight")
        return saved;
    const std::size_t end =
        saved.find("magnitude", mark) == std::string::npos ? saved.find('.', own + 1) : std::string::npos;
    const std::size_t begin = saved.compare(mark, copy.size(), copy) == 0 ? mark : own;
    return saved.erase(begin, end == std::string::npos ? end : end - begin);
}

bool isComputedBuffer(std::string_view name)
{
    return name.ends_with("rotary_emb.inv_freq") || name.ends_with(".position_ids");
}

std::string unwrappedName(std::string_view name)
{
    std::string plain = withoutInnerWrappers(name);
    while (beginsWithWrapper(plain))
        plain.erase(0, firstPartOf(plain).size());
    return plain;
}

std::string commonWrapperOf(std::vector<std::string> names, bool fromScript)
{
    const auto isOwnTable = [](std::string_view name) { return name.starts_with("model.embed_tokens."); };
    std::string wrapper;
    while (!names.empty() && !firstPartOf(names.front()).empty() && allBeginWith(names, firstPartOf(names.front()))) {
        const std::string first(firstPartOf(names.front()));
        // With no head outside it, "model." is the script's key. Only a tied head is ever left out.
        const bool isKey = fromScript && first == "model." && std::ranges::none_of(names, isOwnTable);
        if (!isKey && std::ranges::none_of(names, beginsWithWrapper))
            break;
        for (std::string& name : names)
            name.erase(0, first.size());
        wrapper += first;
    }
    return wrapper;
}

std::optional<Finding> foreignNamesError(std::span<const std::string> names, const Json& config, bool fromScript)
{
    const auto errorFor = [&](const auto& isForeign, const std::string& cause,
                              std::string remedy) -> std::optional<Finding> {
        Finding finding{.code = "names-unknown",
                        .message = cause + ". transformers would not find these weights, and would use random values",
                        .remedy = std::move(remedy)};
        std::ranges::copy_if(names, std::back_inserter(finding.parameters), isForeign);
        return finding.parameters.empty() ? std::nullopt : std::optional(finding);
    };
    const auto isOtherTrainers = [](const std::string& name) {
        return containsAny(name, {".attention.wq.", ".attention.qkv_linear.", ".self_attention.linear_"});
    };
    if (auto error = errorFor(isOtherTrainers, "has the names of torchtitan, Megatron or MindFormers",
                              "Pass the model's config.json with --config. The manual lists the families that can then "
                              "be renamed. Otherwise use the target merged, and that trainer's own converter.");
        error && fromScript)
        return error;
    const std::string ownType = config.value("model_type", Json("")).get<std::string>() + '.';
    const bool shareFirstPart = fromScript && !names.empty() && allBeginWith(names, firstPartOf(names.front()));
    const auto isWrapped = [&](std::string_view name) {
        const std::string_view first = firstPartOf(name);
        const bool holdsModel = beginsWithAny(name.substr(first.size()), {"model.", "lm_head.", ownType});
        if (first == "model.")
            return holdsModel && fromScript;
        return !first.empty() && !isOwnModule(first, config) && (shareFirstPart || holdsModel);
    };
    const auto wrapped = std::ranges::find_if(names, isWrapped);
    const std::string_view prefix = wrapped == names.end() ? "" : firstPartOf(*wrapped);
    return errorFor(isWrapped, fmt::format("has names that begin with \"{:.60}\", which looks like a wrapper", prefix),
                    "If it is one, remove it with --strip-prefix. Leave a second model out with --exclude.");
}

} // namespace shardscope
