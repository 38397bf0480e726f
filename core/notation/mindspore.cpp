// Layout((2, 4), ("dp", "tp"))("tp", "None")

#include "core/base/text.h"
#include "core/notation/notations.h"
#include "core/notation/python.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::notation {
namespace {

constexpr std::string_view interleavedAlias = "interleaved_parallel";

bool readMindSporeMesh(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    if (!in.takeCall("Layout"))
        return false;
    Shape sizes;
    std::vector<std::string> aliases;
    std::vector<Rank> ranks;
    readArguments(reading, {"device_matrix", "alias_name", "rank_list"}, [&](std::string_view name) {
        if (name == "device_matrix")
            sizes = in.integers();
        else if (name == "alias_name")
            aliases = readNames(in);
        else if (name != "rank_list")
            in.fail(in.offset(), fmt::format("Layout has no argument {:.80}", name));
        else if (!in.takeWord("None"))
            ranks = readDeviceArray(reading).order;
        return true;
    });
    if (sizes.empty() || aliases.empty())
        in.fail(offset, "Layout needs a device matrix and a name for each of its axes");
    setMindSporeMesh(reading, offset, sizes, aliases, ranks);
    reading.meshIsCallable = true;
    return true;
}

Index readMapEntry(Reading& reading)
{
    Scanner ahead = reading.in;
    if (ahead.word() == "None")
        ahead.fail(ahead.offset(), R"(MindSpore takes the string "None" here, not Python's None)", "Put it in quotes.");
    if (ahead.atQuote() && ahead.name("an axis") == "None") {
        reading.in = ahead;
        return -1;
    }
    return std::ssize(reading.mesh->axes()) - 1 - static_cast<Index>(reading.claimedPlace());
}

std::optional<Layout> readMindSporeText(Reading& reading)
{
    Scanner& in = reading.in;
    Scanner ahead = in;
    ahead.takePath(); // the variable that holds the Layout
    if (!reading.meshIsCallable || !ahead.take("("))
        return std::nullopt;
    in = ahead;
    MindSporeLayout written{.devMatrix = reading.mesh->sizes()};
    in.itemsUntil(")", [&] {
        std::vector<Index>& axes = written.tensorMap.emplace_back();
        written.nested = written.nested || in.atList();
        in.oneOrList([&] { axes.push_back(readMapEntry(reading)); });
    });
    return resolveOn(written, *reading.mesh);
}

std::string printMindSporeText(const Layout& layout, const TensorType& tensor)
{
    const Tiles tiles = mindSporeTilesOf(layout, tensor);
    const Mesh mesh = refinedMesh(layout.mesh(), joined(tiles));
    for (const MeshAxis& axis : mesh.axes()) {
        if (axis.name == "None" || axis.name == interleavedAlias)
            throw Inexpressible(fmt::format("MindSpore reserves the axis name {}", axis.name));
    }
    std::vector<std::string> entries;
    for (const std::vector<SubAxis>& axes : tiles)
        entries.push_back(entryText(quotedNames(mesh, placesOf(mesh, axes), '"'), R"("None")"));
    return fmt::format("Layout({}, {})({})", sizesText(mesh), namesText(mesh, '"'), fmt::join(entries, ", "));
}

} // namespace

void setMindSporeMesh(Reading& reading, std::size_t offset, Shape sizes, const std::vector<std::string>& aliases,
                      std::vector<Rank> ranks)
{
    if (std::ranges::count(aliases, "None") > 0)
        reading.in.fail(offset, R"("None" cannot name a mesh axis)");
    if (const auto interleaved = std::ranges::find(aliases, interleavedAlias); interleaved != aliases.end()) {
        if (std::next(interleaved) != aliases.end())
            reading.in.fail(offset, fmt::format("{} must be the last axis", interleavedAlias));
        // Its pieces stay on one device. A rank list that has an entry for each of them says nothing more.
        if (!sizes.empty() && sizes.back() > 1) {
            reading.setMesh(offset, sizes, aliases);
            if (std::ssize(ranks) == reading.mesh->size())
                ranks.resize(ranks.size() / sizes.back());
            sizes.back() = 1;
        }
    }
    // MindSpore ignores the order of rank_list: it only says which ranks make up the stage.
    std::ranges::sort(ranks);
    reading.setMesh(offset, sizes, aliases, ranks);
    if (!ranks.empty() && ranks.back() - ranks.front() + 1 == std::ssize(ranks))
        reading.mesh = Mesh(reading.mesh->axes()).startingAt(ranks.front());
}

Tiles mindSporeTilesOf(const Layout& layout, const TensorType& tensor)
{
    if (!layout.partialAxes().empty())
        throw Inexpressible("MindSpore's layouts have no partial values");
    if (!layout.mesh().inRankOrder())
        throw Inexpressible("MindSpore's meshes must list the devices in rank order");
    return evenTilesOf(layout, tensor);
}

const Notation mindSpore{"MindSpore", readMindSporeMesh, readMindSporeText, printMindSporeText};

} // namespace shardscope::notation
