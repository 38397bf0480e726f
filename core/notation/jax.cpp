// NamedSharding(jax.make_mesh((2, 4), ('x', 'y')), P('x', None)), and float32[8@x,8] from jax.typeof.

#include "core/notation/notations.h"
#include "core/notation/python.h"

#include <fmt/format.h>

#include <utility>

namespace shardscope::notation {
namespace {

bool atPrintedAxis(Scanner in)
{
    if (!in.atName())
        return false;
    in.name("an axis");
    return in.at(":");
}

/// What mesh.shape prints: OrderedDict([('x', 2)]), or OrderedDict({'x': 2}) since Python 3.12.
bool readMeshShape(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    if (!in.takeCall("OrderedDict"))
        return false;
    Shape sizes;
    std::vector<std::string> names;
    const auto readAxis = [&](std::string_view between) {
        names.push_back(in.name("an axis"));
        in.expect(between);
        sizes.push_back(in.integer());
    };
    if (in.take("{"))
        in.itemsUntil("}", [&] { readAxis(":"); });
    else
        in.list([&] { in.list([&] { readAxis(","); }); });
    in.expect(")");
    reading.setMesh(offset, sizes, names);
    return true;
}

bool readJaxMesh(Reading& reading)
{
    if (readMeshShape(reading))
        return true;
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    const bool takesSizes = in.takeCall("make_mesh") || in.takeCall("AbstractMesh");
    if (!takesSizes && !in.takeCall("Mesh"))
        return false;
    DeviceArray devices;
    std::vector<std::string> names;
    for (; atPrintedAxis(in); in.take(",")) {
        names.push_back(in.name("an axis"));
        in.expect(":");
        devices.shape.push_back(in.integer());
    }
    readArguments(reading, {takesSizes ? "axis_sizes" : "devices", "axis_names", "axis_types"},
                  [&](std::string_view name) {
                      if (name == "axis_sizes" || name == "axis_shapes")
                          devices.shape = in.integers();
                      else if (name == "axis_names")
                          names = readNames(in);
                      else if (!takesSizes && (name == "devices" || name == "device_ids"))
                          devices = readDeviceArray(reading);
                      else if (name == "devices")
                          devices.order = readDevicesFor(reading, devices.shape);
                      else
                          return false;
                      return true;
                  });
    reading.setMesh(offset, devices.shape, names, devices.order);
    return true;
}

void readSpecAxes(Reading& reading, Cuts& cuts)
{
    reading.in.oneOrList([&] {
        const std::size_t place = reading.claimedPlace();
        cuts.push_back({.axis = reading.mesh->subAxis(place)});
    });
}

std::vector<SubAxis> readSet(Reading& reading)
{
    const bool frozen = reading.in.takeCall("frozenset") || reading.in.takeCall("set");
    std::vector<SubAxis> axes = frozen && reading.in.at(")") ? std::vector<SubAxis>() : reading.claimedSet();
    if (frozen)
        reading.in.expect(")");
    return axes;
}

std::optional<Layout> readSpec(Reading& reading)
{
    Scanner& in = reading.in;
    Scanner ahead = in;
    if (!ahead.takeCall("P") && !ahead.takeCall("PartitionSpec"))
        return std::nullopt;
    const Mesh& mesh = reading.requireMesh();
    // P(sum) is a placement of DTensor.
    if (const std::string_view word = ahead.word(); Reading::isReduction(word) && !reading.hasAxis(word))
        return std::nullopt;
    in = ahead;
    std::vector<Cuts> dims;
    std::vector<SubAxis> unreduced;
    std::string reduction = "sum";
    in.itemsUntil(")", [&] {
        if (in.takeKey("unreduced")) {
            unreduced = readSet(reading);
        } else if (in.takeKey("unreduced_kind")) {
            reduction = in.takeWord("None") ? "sum" : reading.reduction();
        } else if (in.takeKey("reduced")) {
            readSet(reading);
        } else {
            Cuts& cuts = dims.emplace_back();
            if (Scanner constant = in; constant.takePath() == "UNCONSTRAINED")
                in = constant;
            else if (!in.takeWord("None"))
                readSpecAxes(reading, cuts);
        }
    });
    return Layout(mesh, reading.filled(std::move(dims)), unreduced, reduction);
}

Layout readNamedSharding(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    std::optional<Scanner> spec;
    readArguments(reading, {"mesh", "spec"}, [&](std::string_view name) {
        if (name == "mesh")
            return readJaxMesh(reading); // or else a variable, for a mesh that came first
        if (name == "spec") { // read last, because its mesh may follow it
            spec = in;
            in.skipValue();
        }
        return name == "spec";
    });
    if (!spec)
        in.fail(offset, "NamedSharding needs a mesh and a spec");
    const Scanner end = std::exchange(in, *spec);
    const std::optional<Layout> layout = readSpec(reading);
    if (!layout || (!in.at(",") && !in.at(")")))
        in.expected("a spec such as P('x', None)");
    in = end;
    return *layout;
}

/// `{U:y}` or `{U_max:y}`, and `{R:(x,y)}`: the unreduced and the reduced axes.
Layout withTypeSuffix(Reading& reading, std::vector<Cuts> dims)
{
    Scanner& in = reading.in;
    std::vector<SubAxis> unreduced;
    std::string reduction = "sum";
    while (in.take("{")) {
        in.itemsUntil("}", [&] {
            const bool pending = !in.takeWord("R");
            if (pending && unreduced.empty() && in.take("U_"))
                reduction = reading.reduction();
            else if (pending && (reduction != "sum" || !in.takeWord("U")))
                in.expected(R"("U" or "R")");
            in.expect(":");
            in.oneOrList([&] {
                const SubAxis axis = reading.claimedAxis();
                if (pending)
                    unreduced.push_back(axis);
            });
        });
    }
    return {*reading.mesh, std::move(dims), unreduced, reduction};
}

std::optional<Layout> readType(Reading& reading)
{
    Scanner& in = reading.in;
    Scanner ahead = in;
    const bool wrapped = ahead.takeCall("ShapedArray");
    ahead.take("~"); // a weak type
    const auto dtype = findDType(ahead.takePath());
    // As in key<fry> and float32<host>.
    while (dtype && ahead.take("<")) {
        ahead.takePath();
        ahead.take(">");
    }
    const std::size_t offset = ahead.offset();
    if (!dtype || !ahead.take("["))
        return std::nullopt;
    reading.requireMesh();
    in = ahead;
    Shape shape;
    std::vector<Cuts> dims;
    in.itemsUntil("]", [&] {
        shape.push_back(in.integer());
        Cuts& cuts = dims.emplace_back();
        if (in.take("@"))
            readSpecAxes(reading, cuts);
    });
    reading.tensor.dtype = dtype;
    reading.setShape(offset, shape);
    Layout layout = withTypeSuffix(reading, std::move(dims));
    if (wrapped) {
        in.take(",");
        readArguments(reading, {}, [](std::string_view) { return false; });
    }
    return layout;
}

std::optional<Layout> readJaxText(Reading& reading)
{
    if (reading.in.takeCall("NamedSharding"))
        return readNamedSharding(reading);
    auto layout = readSpec(reading);
    return layout ? layout : readType(reading);
}

std::string printJaxText(const Layout& layout, const TensorType& tensor)
{
    requireSum(layout);
    const Tiles tiles = evenTilesOf(layout, tensor);
    const Mesh mesh = refinedMesh(layout.mesh(), joined(tiles, layout.partialAxes()));
    const auto names = [&](const std::vector<SubAxis>& axes) { return quotedNames(mesh, placesOf(mesh, axes), '\''); };
    std::vector<std::string> entries;
    for (const std::vector<SubAxis>& axes : tiles)
        entries.push_back(entryText(names(axes), "None"));
    if (!layout.partialAxes().empty())
        entries.push_back(fmt::format("unreduced={{{}}}", fmt::join(names(layout.partialAxes()), ", ")));
    const std::string devices = mesh.inRankOrder() ? "jax.make_mesh(" + sizesText(mesh)
                                                   : fmt::format("Mesh(np.array(jax.devices())[[{}]].reshape{}",
                                                                 fmt::join(deviceOrder(mesh), ", "), sizesText(mesh));
    return fmt::format("NamedSharding({}, {}), P({}))", devices, namesText(mesh, '\''), fmt::join(entries, ", "));
}

} // namespace

const Notation jax{"JAX", readJaxMesh, readJaxText, printJaxText};

} // namespace shardscope::notation
