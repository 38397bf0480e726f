#include "core/family/wrappers.h"

#include <algorithm>
#include <array>

namespace shardscope {

std::string unwrappedName(std::string_view name)
{
    // torch.compile, FSDP and activation checkpointing can wrap any layer.
    static constexpr auto inner =
        std::to_array<std::string_view>({"_orig_mod.", "_fsdp_wrapped_module.", "_checkpoint_wrapped_module."});
    // Each is a wrapper and what must follow it. Hugging Face's own names begin with one "model.".
    static constexpr auto outer =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"module.", ""},
                                                                      {"app.", ""},
                                                                      {"state_dict.", ""},
                                                                      {"model.", "model."},
                                                                      {"model.", "module."},
                                                                      {"model.", "lm_head."},
                                                                      {"model.", "transformer."}});
    std::string plain(name);
    for (const std::string_view part : inner) {
        for (std::size_t at = plain.find(part); at != std::string::npos; at = plain.find(part, at))
            plain.erase(at, part.size());
    }
    std::string_view rest = plain;
    const auto begins = [&](const auto& wrapper) {
        return rest.starts_with(wrapper.first) && rest.substr(wrapper.first.size()).starts_with(wrapper.second);
    };
    for (const auto* found = std::ranges::find_if(outer, begins); found != outer.end();
         found = std::ranges::find_if(outer, begins))
        rest.remove_prefix(found->first.size());
    return std::string(rest);
}

} // namespace shardscope
