// dev_matrix=[2,4] tensor_map=[0,-1]. An entry of a JSON strategy file and MindSpore's Layout.to_dict() are the same
// keys and values, in braces.

#include "core/base/text.h"
#include "core/notation/notations.h"
#include "core/notation/options.h"
#include "core/notation/python.h"
#include "core/notation/tiles.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardscope::notation {
namespace {

constexpr std::array entryKeys{"dev_matrix", "device_matrix", "tensor_map",     "tensor_shape",
                               "alias_name", "rank_list",     "indices_offset", "interleaved_parallel"};

struct Entry {
    std::optional<Shape> sizes;
    std::vector<std::string> aliases;
    std::vector<Rank> ranks;
    std::optional<std::size_t> mapOffset;
    MindSporeLayout written;
};

bool atKey(Scanner in)
{
    if (!in.atName())
        return false;
    const std::string key = lowerCase(in.name("a key"));
    return (isOptionKey(key) || std::ranges::find(entryKeys, key) != entryKeys.end()) && (in.at("=") || in.at(":"));
}

void readTensorMap(Scanner& in, MindSporeLayout& written)
{
    in.list([&] {
        std::vector<Index>& axes = written.tensorMap.emplace_back();
        written.nested = written.nested || in.atList();
        in.oneOrList([&] { axes.push_back(in.integer()); });
    });
}

Entry readEntry(Reading& reading)
{
    Scanner& in = reading.in;
    Entry entry;
    std::set<std::string> seen;
    for (; atKey(in); in.take(",")) {
        const std::size_t offset = in.offset();
        const std::string key = lowerCase(in.name("a key"));
        if (!seen.insert(key).second)
            in.fail(offset, fmt::format("{} is given twice", key));
        if (!in.take(":"))
            in.expect("=");
        if (key == "dev_matrix" || key == "device_matrix") {
            entry.sizes = in.integers();
        } else if (key == "tensor_map") {
            entry.mapOffset = in.offset();
            readTensorMap(in, entry.written);
        } else if (key == "tensor_shape") {
            reading.setShape(offset, in.integers());
        } else if (key == "alias_name") {
            entry.aliases = readNames(in);
        } else if (key == "rank_list") {
            entry.ranks = in.integers();
        } else if (key == "indices_offset") {
            in.integers();
        } else if (key == "interleaved_parallel") {
            in.name("True or False");
        } else {
            readOption(reading, key);
        }
    }
    return entry;
}

bool readEntryMesh(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    if (!in.takeKey("dev_matrix") && !in.takeKey("device_matrix"))
        return false;
    reading.setMesh(offset, in.integers());
    return true;
}

std::optional<Layout> readEntryText(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    Scanner ahead = in;
    const bool inBraces = ahead.take("{");
    if (!atKey(ahead))
        return std::nullopt;
    in = ahead;
    Entry entry = readEntry(reading);
    if (inBraces && !in.take("}"))
        in.expected(R"(a key such as "tensor_map", or "}")");
    if (!entry.mapOffset)
        in.expected(R"("tensor_map=")");
    if (entry.sizes || !entry.aliases.empty() || !entry.ranks.empty())
        setMindSporeMesh(reading, offset, entry.sizes ? *entry.sizes : reading.requireMesh().sizes(), entry.aliases,
                         entry.ranks);
    if (!reading.mesh)
        in.expected(R"("dev_matrix=")");
    // A manual split's entry has the shape that the writing rank assumed, which is not the tensor's.
    if (!reading.options.splitRows.empty())
        reading.tensor.shape.reset();
    entry.written.devMatrix = reading.mesh->sizes();
    Layout layout;
    in.blame(*entry.mapOffset, [&] { layout = resolveOn(entry.written, *reading.mesh); });
    return layout;
}

MindSporeLayout spell(const Layout& layout, const TensorType& tensor)
{
    if (layout.written())
        return *layout.written();
    std::vector<Cuts> dims;
    for (const std::vector<SubAxis>& axes : mindSporeTilesOf(layout, tensor)) {
        Cuts& cuts = dims.emplace_back();
        for (const SubAxis& axis : axes)
            cuts.push_back({.axis = axis});
    }
    return *spellForMindSpore(Layout(layout.mesh(), std::move(dims)));
}

std::string printEntryText(const Layout& layout, const TensorType& tensor)
{
    const MindSporeLayout written = spell(layout, tensor);
    const Index shards = shardSizeOf(written);
    return fmt::format("dev_matrix=[{}] tensor_map={}{}{}", fmt::join(written.devMatrix, ", "), written.tensorMapText(),
                       shards == 0 ? "" : fmt::format(" opt_shard_size={}", shards), optionsText(written));
}

} // namespace

const Notation strategyEntry{"Strategy file", readEntryMesh, readEntryText, printEntryText};

} // namespace shardscope::notation
