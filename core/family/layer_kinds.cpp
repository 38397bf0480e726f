#include "core/family/layer_kinds.h"

#include "core/base/text.h"
#include "core/family/family_members.h"

#include <functional>

namespace shardscope {
namespace {

using LayerTest = std::function<bool(Index)>;

Index countOr(const Json& text, std::string_view key, Index usual, Index least = 1)
{
    const Json* value = optionalMember(text, key);
    return value ? configuredCount(*value, key, least, limits::modelSize) : usual;
}

LayerTest isListedIn(const Json& list, std::string_view key)
{
    return [layers = jsonIntegers(list, key)](Index layer) { return std::ranges::count(layers, layer) > 0; };
}

/// For a list that has an entry for each layer.
LayerTest entryIs(const Json& list, std::string_view key, Index layers, const Json& marked)
{
    if (std::ssize(jsonList(list, key)) < layers)
        throw InputError("config-invalid",
                         fmt::format("{} has {}, but the model has {}", key,
                                     countText(std::ssize(list), "entry", "entries"), countText(layers, "layer")),
                         "Give it an entry for each layer.");
    return [list, marked](Index layer) { return list[layer] == marked; };
}

LayerTest bySparseStep(const Json& text, const Architecture&)
{
    const Json* dense = optionalMember(text, "mlp_only_layers");
    return [step = countOr(text, "decoder_sparse_step", 1),
            isDense = isListedIn(dense ? *dense : Json::array(), "mlp_only_layers")](Index layer) {
        return (layer + 1) % step == 0 && !isDense(layer);
    };
}

LayerTest byMlpTypes(const Json& text, const Architecture& sizes)
{
    if (const Json* types = optionalMember(text, "mlp_layer_types"))
        return entryIs(*types, "mlp_layer_types", sizes[Setting::Layers], "sparse");
    return [first = sizes[Setting::DenseLayers]](Index layer) { return layer >= first; };
}

LayerTest byMoeLayers(const Json& text, const Architecture&)
{
    if (const Json* layers = optionalMember(text, "moe_layers"))
        return isListedIn(*layers, "moe_layers");
    return [step = countOr(text, "interleave_moe_layer_step", 1)](Index layer) { return (layer + 1) % step == 0; };
}

LayerTest byLayerTypes(const Json& text, const Architecture& sizes)
{
    if (const Json* types = optionalMember(text, "layer_types"))
        return entryIs(*types, "layer_types", sizes[Setting::Layers], "linear_attention");
    return [step = countOr(text, "full_attention_interval", 4)](Index layer) { return (layer + 1) % step != 0; };
}

LayerTest byIndexerTypes(const Json& text, const Architecture& sizes)
{
    if (const Json* types = optionalMember(text, "indexer_types"))
        return entryIs(*types, "indexer_types", sizes[Setting::Layers], "full");
    if (const Json* pattern = optionalMember(text, "index_topk_pattern")) {
        Json types = pattern->is_string() ? Json::array() : *pattern;
        for (const char letter : pattern->is_string() ? pattern->get<std::string>() : "")
            types.push_back(letter == 'F' ? "full" : "shared");
        return entryIs(types, "index_topk_pattern", sizes[Setting::Layers], "full");
    }
    return [step = std::max<Index>(1, countOr(text, "index_topk_freq", 1, 0)),
            offset = countOr(text, "index_skip_topk_offset", 2, 0)](Index layer) {
        return std::max<Index>(layer - offset + 1, 0) % step == 0;
    };
}

struct LayerRule {
    Site site;
    LayerTest (*test)(const Json&, const Architecture&);
};

/// Each is named after the main key that it reads.
const Words<LayerRule> layerRules{{"decoder_sparse_step", {Site::ExpertLayer, bySparseStep}},
                                  {"mlp_layer_types", {Site::ExpertLayer, byMlpTypes}},
                                  {"moe_layers", {Site::ExpertLayer, byMoeLayers}},
                                  {"layer_types", {Site::LinearLayer, byLayerTypes}},
                                  {"indexer_types", {Site::IndexerLayer, byIndexerTypes}}};

void markLayers(Architecture& architecture, Site site, const LayerTest& test)
{
    std::vector<bool>& marks = architecture.layerKinds[site];
    for (Index layer = 0; layer < architecture[Setting::Layers]; ++layer)
        marks.push_back(test(layer));
}

} // namespace

void requireLayerRule(std::string_view name)
{
    meaningOfWord(layerRules, name, "the layer rule");
}

void readLayerKinds(Architecture& architecture, const Json& text)
{
    for (const std::string& name : architecture.family->layerRules) {
        const LayerRule& rule = layerRules.at(name);
        markLayers(architecture, rule.site, rule.test(text, architecture));
    }
}

void readExpertFrequency(Architecture& architecture, const Json& frequency)
{
    constexpr std::string_view key = "moe_layer_freq";
    if (frequency.is_array())
        return markLayers(architecture, Site::ExpertLayer, entryIs(frequency, key, architecture[Setting::Layers], 1));
    if (const Index step = configuredCount(frequency, key, 1, limits::layers); step > 1)
        markLayers(architecture, Site::ExpertLayer, [step](Index layer) { return layer % step == 0; });
}

} // namespace shardscope
