// sdy.mesh @mesh = <["x"=2, "y"=4]> #sdy.sharding<@mesh, [{"x"}, {"y":(2)2}]>

#include "core/notation/notations.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::notation {
namespace {

/// Takes `sdy.NAME` or `#sdy.NAME`.
bool takeDialect(Scanner& in, std::string_view name)
{
    Scanner ahead = in;
    ahead.take("#");
    if (!ahead.takeWord("sdy") || !ahead.take(".") || !ahead.takeWord(name) || ahead.at("="))
        return false;
    in = ahead;
    return true;
}

void readMeshBody(Reading& reading)
{
    reading.in.expect("<");
    readShardyAxes(reading);
    reading.in.expect(">");
}

bool readShardyMesh(Reading& reading)
{
    Scanner& in = reading.in;
    if (!takeDialect(in, "mesh"))
        return false;
    if (in.take("@")) {
        reading.meshSymbol = in.name("the mesh's name");
        in.expect("=");
    }
    readMeshBody(reading);
    if (in.at("{stablehlo.")) { // JAX repeats the mesh in an attribute
        in.expect("{");
        in.itemsUntil("}", [&] { in.skipValue(); });
    }
    if (in.takeCall("loc"))
        in.itemsUntil(")", [&] { in.skipValue(); });
    return true;
}

Layout readSharding(Reading& reading)
{
    Scanner& in = reading.in;
    in.expect("<");
    const std::size_t offset = in.offset();
    if (in.takeWord("mesh")) {
        readMeshBody(reading);
    } else {
        reading.requireMesh();
        in.expect("@");
        const std::string symbol = in.name("the mesh's name");
        if (reading.meshSymbol.value_or(symbol) != symbol)
            in.fail(offset, fmt::format("the mesh is declared as @{:.80}", *reading.meshSymbol));
    }
    in.expect(",");
    Layout layout = readShardyDims(reading);
    in.expect(">");
    return layout;
}

std::optional<Layout> readShardyText(Reading& reading)
{
    Scanner& in = reading.in;
    if (takeDialect(in, "sharding_per_value")) {
        in.expect("<");
        in.expect("[");
        Layout layout = readSharding(reading);
        if (in.at(","))
            in.fail(in.offset(), "this list holds the shardings of several tensors", "Give one of them.");
        in.expect("]");
        in.expect(">");
        return layout;
    }
    if (takeDialect(in, "sharding") || in.at("<"))
        return readSharding(reading);
    if (Scanner ahead = in; ahead.take("[") && ahead.at("{"))
        return readShardyDims(reading);
    return std::nullopt;
}

/// Shardy wants each factor of a mesh axis as large as it can be, and never a run of axes.
std::string shardyAxesText(const Mesh& quoted, const std::vector<SubAxis>& axes)
{
    std::vector<std::string> names;
    for (const SubAxis& run : mergedRuns(axes)) {
        for (std::size_t place = 0; place < quoted.axes().size(); ++place) {
            const SubAxis whole = quoted.subAxis(place);
            const Index stride = std::max(run.stride, whole.stride);
            const Index size = std::min(run.stride * run.size, whole.stride * whole.size) / stride;
            if (size > 1)
                names.push_back(quoted.nameOf({.stride = stride, .size = size}));
        }
    }
    return fmt::format("{{{}}}", fmt::join(names, ", "));
}

/// The layout's own mesh, unless one of the axes lies across its axes.
Mesh meshFor(const Mesh& own, const std::vector<SubAxis>& axes)
{
    Mesh refined = refinedMesh(own, axes);
    for (std::size_t place = 0; place < own.axes().size(); ++place) {
        if (own.axes()[place].size > 1 && !refined.hasWhole(own.subAxis(place)))
            return refined;
    }
    return own;
}

std::string printShardyText(const Layout& layout, const TensorType& tensor)
{
    const std::string reduction = layout.reduction() == "sum" ? "" : layout.reduction();
    if (reduction != "max" && reduction != "min")
        requireSum(layout);
    const Tiles tiles = paddedTilesOf(layout, tensor);
    const Mesh mesh = meshFor(layout.mesh(), joined(tiles, layout.partialAxes()));
    const std::vector<Rank> order = deviceOrder(mesh);
    if (mesh.size() == 1 && !order.empty())
        return fmt::format("#sdy.sharding<mesh<[], device_ids=[{}]>, []>", order[0]);
    if (!order.empty() && std::ranges::max(order) >= mesh.size())
        throw Inexpressible("Shardy's meshes must hold the devices from 0 up, with none left out");
    std::vector<MeshAxis> axes = mesh.axes();
    std::vector<std::string> declared;
    for (MeshAxis& axis : axes) {
        axis.name = inQuotes(axis.name);
        declared.push_back(fmt::format("{}={}", axis.name, axis.size));
    }
    const Mesh quoted(axes);
    std::vector<std::string> dims(tiles.size());
    std::ranges::transform(tiles, dims.begin(), [&](const auto& own) { return shardyAxesText(quoted, own); });
    return fmt::format(
        "#sdy.sharding<mesh<[{}]{}>, [{}]{}>", fmt::join(declared, ", "),
        order.empty() ? "" : fmt::format(", device_ids=[{}]", fmt::join(order, ", ")), fmt::join(dims, ", "),
        layout.partialAxes().empty() ? "" : ", unreduced=" + reduction + shardyAxesText(quoted, layout.partialAxes()));
}

bool isPriority(std::string_view word)
{
    return word.size() > 1 && word[0] == 'p' && word.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

} // namespace

void readShardyAxes(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    std::vector<std::string> names;
    Shape sizes;
    in.list([&] {
        names.push_back(in.name("an axis"));
        in.expect("=");
        sizes.push_back(in.integer());
    });
    std::vector<Rank> order;
    if (Scanner ahead = in; ahead.take(",") && ahead.takeKey("device_ids")) {
        in = ahead;
        // XLA can print them as a transposed count, in round brackets.
        if (ahead.take("(") && ahead.at("[")) {
            in = ahead;
            order = readIota(in);
            in.expect(")");
        } else {
            order = in.integers();
        }
    }
    reading.setMesh(offset, sizes, names, order);
}

Layout readShardyDims(Reading& reading)
{
    Scanner& in = reading.in;
    const Mesh& mesh = reading.requireMesh();
    Tiles tiles;
    in.list([&] {
        std::vector<SubAxis>& axes = tiles.emplace_back();
        in.expect("{");
        in.itemsUntil("}", [&] {
            if (!in.take("?"))
                axes.push_back(reading.claimedAxis());
        });
        if (isPriority(in.word()))
            in.takePath();
    });
    std::vector<SubAxis> unreduced;
    std::string reduction = "sum";
    for (Scanner ahead = in; ahead.take(","); ahead = in) {
        const bool pending = ahead.takeKey("unreduced");
        if (!pending && !ahead.takeKey("replicated"))
            break;
        if (pending && !unreduced.empty())
            in.fail(in.offset(), "unreduced is given twice");
        in = ahead;
        if (pending && in.atName())
            reduction = reading.reduction();
        const std::vector<SubAxis> axes = reading.claimedSet();
        if (pending)
            unreduced = axes;
    }
    // A sharding on a single device lists no dimensions.
    if (mesh.axes().empty() && tiles.empty())
        return {mesh, reading.filled({})};
    const Layout padded = paddedLayout(mesh, tiles, unreduced, reading.shape);
    return {padded.mesh(), padded.dims(), padded.partialAxes(), reduction};
}

const Notation shardy{"Shardy", readShardyMesh, readShardyText, printShardyText};

} // namespace shardscope::notation
