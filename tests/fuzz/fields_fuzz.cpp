#include "core/checkpoint/checkpoint.h"
#include "core/graph/graph.h"
#include "core/notation/notation.h"
#include "core/targets/rule_layout.h"
#include "core/training/request.h"
#include "tests/fuzz/fuzz.h"

#include <cmath>

namespace shardscope::fuzz {
namespace {

void readDegrees(std::string_view text)
{
    static const ShardedModel source = [] {
        ShardedModel model{.stages = {.devicesEach = 8}};
        const auto layout = std::make_shared<const Layout>(parseLayout("dev_matrix=[2,4] tensor_map=[0,-1]").layout);
        for (const char* name : {"embedding", "layers.0.w", "layers.1.w", "layers.2.w"})
            model.parameters.push_back(
                {.name = name, .tensor = {.shape = Shape{96, 96}}, .stages = {{.layout = layout}}});
        return model;
    }();
    const ShardedModel guess = guessTarget(source, parseDegrees(text));
    require(guess.parameters.size() == source.parameters.size() && guess.devices() <= limits::devices, "a bad guess");
}

void readAmounts(std::string_view text)
{
    require(parseParameterCount(text).value_or(1) > 0, "a model without parameters");
    parseTrainingStep(text);
    const double bytes = parseBytes(text);
    require(std::isfinite(bytes) && bytes >= 0, "an impossible number of bytes");
}

void readLayoutFields(std::string_view text)
{
    const Layout layout = parseFields({takeField(text), takeField(text), takeField(text)}).layout;
    const LayoutFields printed = fieldsOf(layout);
    try {
        require(parseFields(printed).layout.sliceGrid() == layout.sliceGrid(), "another split: " + printed.split);
    } catch (const InputError& error) {
        require(false, printed.mesh + " " + printed.split + " does not parse back: " + error.what());
    }
}

} // namespace

/// What is typed into the window. The first letter says where: "d" for degrees, "s" for an operator's strategy, "n"
/// for an amount, and any other for the mesh, split and optimizer fields, with "|" between
/// them.
void readInput(std::string_view bytes)
{
    const std::string_view text = bytes.substr(bytes.empty() ? 0 : 1);
    if (bytes.starts_with('d')) {
        readDegrees(text);
    } else if (bytes.starts_with('n')) {
        readAmounts(text);
    } else if (bytes.starts_with('s')) {
        const ShardStrategy strategy = parseShardStrategy(text);
        require(parseShardStrategy(strategyText(strategy)) == strategy, "another strategy");
    } else {
        readLayoutFields(text);
    }
}

} // namespace shardscope::fuzz
