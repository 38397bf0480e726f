// init_device_mesh("cpu", (2, 4), mesh_dim_names=("dp", "tp")) [Shard(0), Replicate()], and PyTorch's printed forms.
// There is one placement per mesh axis, and each cuts what the earlier ones left.

#include "core/base/text.h"
#include "core/notation/notations.h"
#include "core/notation/python.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::notation {
namespace {

struct Placement {
    std::size_t offset = 0;
    std::optional<Index> dim;
    Index splitFactor = 1;
    /// Its place among the cuts of its dimension, where that is not the mesh's order.
    Index turn = 0;
    std::optional<std::string> reduction;
};

/// `(dp=2, tp=4)` or `(2, 4)`
void readPrintedSizes(Scanner& in, Shape& sizes, std::vector<std::string>& names)
{
    in.list([&] {
        if (in.atName()) {
            names.push_back(in.name("an axis"));
            in.expect("=");
        }
        sizes.push_back(in.integer());
    });
}

bool readDTensorMesh(Reading& reading)
{
    Scanner& in = reading.in;
    if (in.takeCall("DTensor")) {
        in.skipValue();
        in.expect(",");
        in.takeKey("device_mesh");
    }
    const std::size_t offset = in.offset();
    const bool takesSizes = in.takeCall("init_device_mesh");
    if (!takesSizes && !in.takeCall("DeviceMesh"))
        return false;
    DeviceArray devices;
    std::vector<std::string> names;
    std::vector<std::string_view> parameters{"device_type", takesSizes ? "mesh_shape" : "mesh", "mesh_dim_names"};
    if (!takesSizes && in.atList())
        parameters = {in.at("(") ? "printed" : "mesh", "device_type"};
    readArguments(in, parameters, [&](std::string_view name) {
        if (name == "printed")
            readPrintedSizes(in, devices.shape, names);
        else if (name == "mesh_shape")
            devices.shape = in.integers();
        else if (name == "mesh")
            devices = readDeviceArray(in);
        else if (name == "mesh_dim_names")
            names = readNames(in);
        else
            return false;
        return true;
    });
    if (devices.shape.empty())
        in.fail(offset, "this mesh has no sizes");
    reading.setMesh(offset, devices.shape, names, devices.order);
    return true;
}

enum class Kind { Shard, Partial, Replicate };

/// Takes a placement's name and its opening bracket. The short forms can be run together: RP(sum)_S(0, 2).
std::optional<Kind> takeKind(Scanner& in)
{
    if (in.takeCall("Replicate")) {
        in.expect(")");
        return Kind::Replicate;
    }
    if (in.takeCall("Shard") || in.takeCall("_StridedShard") || in.take("S(") || in.take("_S("))
        return Kind::Shard;
    if (in.takeCall("Partial") || in.takeCall("_Partial") || in.take("P("))
        return Kind::Partial;
    return in.take("R") ? std::optional(Kind::Replicate) : std::nullopt;
}

Placement readPlacement(Reading& reading)
{
    Scanner& in = reading.in;
    Placement placement{.offset = in.offset()};
    const auto kind = takeKind(in);
    if (!kind)
        in.expected("a placement: Shard(0), Replicate(), Partial() or _StridedShard(0, split_factor=2)");
    if (kind == Kind::Partial) {
        in.takeKey("reduce_op");
        placement.reduction = in.at(")") ? "sum" : reading.reduction();
        in.expect(")");
    } else if (kind == Kind::Shard) {
        readArguments(in, {"dim", "sf"}, [&](std::string_view name) {
            if (name == "dim")
                placement.dim = in.integer();
            else if (name == "sf" || name == "split_factor")
                placement.splitFactor = in.integer();
            else
                in.fail(in.offset(), fmt::format("a shard has no argument {:.80}", name));
            return true;
        });
        if (!placement.dim || placement.splitFactor < 1)
            in.fail(placement.offset, "a shard needs a dimension, and a split factor must be positive");
        if (in.take("[")) {
            placement.turn = in.integer();
            in.expect("]");
        }
    }
    return placement;
}

std::size_t dimensionOf(const Reading& reading, const Placement& placement)
{
    const Index dim = *placement.dim;
    if (dim < 0 && !reading.tensorRank)
        reading.in.fail(placement.offset,
                        fmt::format("dimension {} counts from the end, but the shape is unknown", dim),
                        "Give the tensor's shape.");
    const Index dims = reading.tensorRank.value_or(limits::tensorRank);
    if (dim < -dims || dim >= dims)
        reading.in.fail(placement.offset,
                        fmt::format("there is no dimension {} in a tensor of {}", dim, countText(dims, "dimension")));
    return dim < 0 ? dim + dims : dim;
}

Layout layoutOf(const Reading& reading, std::size_t offset, const std::vector<Placement>& placements)
{
    const Mesh& mesh = *reading.mesh;
    if (placements.size() != mesh.axes().size())
        reading.in.fail(offset,
                        fmt::format("the mesh has {}, but the list has {}",
                                    countText(std::ssize(mesh.axes()), "axis", "axes"),
                                    countText(std::ssize(placements), "placement")),
                        "DTensor takes one placement per mesh axis.");
    std::vector<std::pair<Index, std::size_t>> turns;
    turns.reserve(placements.size());
    for (const Placement& placement : placements)
        turns.emplace_back(placement.turn, turns.size());
    std::ranges::sort(turns);
    std::vector<Cuts> dims;
    std::vector<SubAxis> partialAxes;
    std::optional<std::string> reduction;
    for (const auto& [turn, place] : turns) {
        const Placement& placement = placements[place];
        if (placement.dim) {
            const std::size_t dim = dimensionOf(reading, placement);
            dims.resize(std::max(dims.size(), dim + 1));
            dims[dim].push_back(
                {.axis = mesh.subAxis(place), .bands = placement.splitFactor, .rule = Cut::Rule::Ceiling});
        } else if (placement.reduction && mesh.axes()[place].size > 1) {
            if (reduction && reduction != placement.reduction)
                reading.in.fail(placement.offset,
                                fmt::format("a layout can have only one kind of partial value, not both {} and {}",
                                            *reduction, *placement.reduction));
            reduction = placement.reduction;
            partialAxes.push_back(mesh.subAxis(place));
        }
    }
    return {mesh, reading.filled(std::move(dims)), partialAxes, reduction.value_or("sum")};
}

/// Named axes begin with a bracket and a word as well, and that word can begin with R.
bool atPlacement(const Reading& reading, Scanner in)
{
    const std::string_view word = in.word();
    if (Scanner call = in; !word.starts_with('R') || call.takeCall("Replicate"))
        return takeKind(in).has_value();
    return !reading.hasAxis(word) && word.find_first_not_of("RSP_") == std::string_view::npos;
}

std::optional<Layout> readDTensorText(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    Scanner ahead = in;
    const bool isSpec = ahead.takeCall("Spec");
    const bool isList = !isSpec && (ahead.take("[") || ahead.take("("));
    if (!isSpec && !atPlacement(reading, ahead))
        return std::nullopt;
    reading.requireMesh();
    if (isSpec) {
        in = ahead;
        in.blame(in.offset(), [&] { reading.tensor.dtype = parseDType(in.name("an element type")); });
        const std::size_t shapeOffset = in.offset();
        reading.setShape(shapeOffset, in.integers());
        in.expect("(");
    }
    std::vector<Placement> placements;
    const auto readOne = [&] { placements.push_back(readPlacement(reading)); };
    if (isList) {
        in.list(readOne);
    } else {
        do {
            readOne();
        } while (in.at("R") || atPlacement(reading, in));
    }
    if (isSpec) {
        in.expect(")");
        in.expect(")");
    } else {
        in.take(")"); // the end of a printed DTensor
    }
    return layoutOf(reading, offset, placements);
}

/// The dimension's cuts in the order of the mesh. An axis that comes too early takes its piece of each band that the
/// later ones will tell apart.
Cuts inMeshOrder(const Layout& layout, std::size_t dim)
{
    Cuts cuts = layout.dims()[dim];
    if (std::ranges::is_sorted(cuts, std::greater(), &Cut::axis))
        return cuts;
    const std::vector<Digit> digits = digitsOfDimension(layout, dim);
    cuts.clear();
    for (auto digit = digits.begin(); digit != digits.end(); ++digit) {
        if (digit->isLocal())
            continue;
        Cut& cut = cuts.emplace_back(Cut{.axis = {.stride = digit->deviceStride, .size = digit->size}});
        for (auto major = digits.begin(); major != digit; ++major)
            cut.bands *= major->deviceStride < digit->deviceStride ? major->size : 1;
        if (cut.bands > limits::rangesPerRank)
            throw Inexpressible(fmt::format("dimension {} would need a split factor past the limit", dim));
    }
    std::ranges::sort(cuts, std::greater(), &Cut::axis);
    return cuts;
}

void requireSamePieces(const Layout& layout, const Layout& placed, const TensorType& tensor)
{
    for (std::size_t dim = 0; dim < layout.dims().size(); ++dim) {
        const auto length = unevenLength(layout, tensor, dim);
        if (!length || layout.dims()[dim] == placed.dims()[dim])
            continue;
        std::vector<SubAxis> axes;
        for (const Cut& cut : layout.dims()[dim])
            axes.push_back(cut.axis);
        for (const Position position : groupAlong(0, axes)) {
            if (layout.rangesAt(dim, *length, position) != placed.rangesAt(dim, *length, position))
                throw Inexpressible(fmt::format(
                    "DTensor rounds up after each axis, which gives different pieces of dimension {}", dim));
        }
    }
}

std::string deviceMeshText(const Mesh& mesh)
{
    if (mesh.inRankOrder())
        return fmt::format(R"(init_device_mesh("cpu", {}, mesh_dim_names={}))", sizesText(mesh), namesText(mesh, '"'));
    return fmt::format(R"(DeviceMesh("cpu", torch.tensor([{}]).reshape{}, mesh_dim_names={}))",
                       fmt::join(deviceOrder(mesh), ", "), sizesText(mesh), namesText(mesh, '"'));
}

std::string printDTensorText(const Layout& layout, const TensorType& tensor)
{
    std::vector<Cuts> ordered;
    std::vector<SubAxis> axes = layout.partialAxes();
    for (std::size_t dim = 0; dim < layout.dims().size(); ++dim) {
        for (const Cut& cut : ordered.emplace_back(inMeshOrder(layout, dim)))
            axes.push_back(cut.axis);
    }
    const Mesh mesh = refinedMesh(layout.mesh(), axes);
    std::vector<std::string> placements(mesh.axes().size(), "Replicate()");
    std::vector<Cuts> placed(ordered.size());
    for (std::size_t dim = 0; dim < ordered.size(); ++dim) {
        for (const Cut& cut : ordered[dim]) {
            for (const std::size_t place : placesOf(mesh, {cut.axis})) {
                placed[dim].push_back({.axis = mesh.subAxis(place), .bands = cut.bands, .rule = Cut::Rule::Ceiling});
                placements[place] = cut.bands == 1 ? fmt::format("Shard({})", dim)
                                                   : fmt::format("_StridedShard({}, split_factor={})", dim, cut.bands);
            }
        }
    }
    requireSamePieces(layout, Layout(mesh, placed), tensor);
    for (const std::size_t place : placesOf(mesh, layout.partialAxes()))
        placements[place] = fmt::format("Partial({})", layout.reduction() == "sum" ? "" : inQuotes(layout.reduction()));
    return fmt::format("{} [{}]", deviceMeshText(mesh), fmt::join(placements, ", "));
}

} // namespace

const Notation dTensor{"DTensor", readDTensorMesh, readDTensorText, printDTensorText};

} // namespace shardscope::notation
