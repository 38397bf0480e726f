// init_device_mesh("cpu", (2, 4), mesh_dim_names=("dp", "tp")) [Shard(0), Replicate()], and PyTorch's printed forms.
// There is one placement per mesh axis, and each cuts what the earlier ones left.

#include "core/base/text.h"
#include "core/notation/notations.h"
#include "core/notation/python.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace shardscope::notation {
namespace {

struct OutputPlacement {
    std::size_t offset = 0;
    std::optional<Index> dim;
    Index splitFactor = 1;
    /// Its place among the cuts of its dimension, where that is not the mesh's order.
    std::optional<Index> turn;
    std::optional<std::string> reduction;
};

/// `(dp=2, tp=4)` or `(2, 4)`
void readPrintedSizes(Scanner& in, Shape& sizes, std::vector<std::string>& names)
{
    in.list([&] {
        // PyTorch prints a name such as dp-shard without quotes.
        Scanner ahead = in;
        while (!ahead.atEnd() && !ahead.at("=") && !ahead.at(",") && !ahead.at(")"))
            ahead.skipToken();
        if (ahead.at("=")) {
            const std::string_view name = ahead.textFrom(in.offset());
            names.push_back(in.atQuote() ? in.name("an axis")
                                         : std::string(name.substr(0, name.find_last_not_of(" \t\r\n") + 1)));
            in = ahead;
            in.expect("=");
        }
        sizes.push_back(in.integer());
    });
}

/// A printed mesh gives, for each axis, how many ranks apart its neighbours are.
std::vector<Rank> readStridedOrder(Scanner in, const Shape& sizes)
{
    const std::size_t offset = in.offset();
    Shape strides;
    in.oneOrList([&] {
        // An axis of size 1 may have an empty tuple. One that was flattened from distant axes has several strides.
        const Shape own = in.atList() ? in.integers() : Shape{in.integer()};
        if (own.size() > 1)
            in.fail(offset, "these strides do not say which ranks the mesh has",
                    "Print mesh.mesh, and paste it as in DeviceMesh('cpu', [[0, 2], [1, 3]]).");
        strides.push_back(own.empty() ? 1 : own[0]);
    });
    if (strides.size() != sizes.size()
        || std::ranges::any_of(strides, [](Index stride) { return stride < 0 || stride > limits::devices; }))
        in.fail(offset, fmt::format("expected one stride for each of the mesh's {}",
                                    countText(std::ssize(sizes), "axis", "axes")));
    in.blame(offset, [&] { Mesh::unnamed(sizes); });
    std::vector<SubAxis> axes;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        if (sizes[axis] > 1)
            axes.push_back({.stride = std::max<Index>(1, strides[axis]), .size = sizes[axis]});
    }
    return groupAlong(0, axes);
}

/// PyTorch 2.1 prints a colon before the bracket.
bool takeDeviceMesh(Scanner& in)
{
    if (Scanner ahead = in; ahead.takeWord("DeviceMesh") && ahead.take(":(")) {
        in = ahead;
        return true;
    }
    return in.takeCall("DeviceMesh");
}

bool readDTensorMesh(Reading& reading)
{
    Scanner& in = reading.in;
    // Older errors end in "@ mesh: (2, 4)".
    if (Scanner ahead = in; ahead.takeWord("mesh") && ahead.take(":") && ahead.at("(")) {
        Shape sizes;
        std::vector<std::string> names;
        readPrintedSizes(ahead, sizes, names);
        reading.setMesh(in.offset(), sizes, names);
        in = ahead;
        return true;
    }
    if (in.takeCall("DTensor")) {
        in.takeKey("local_tensor");
        // A scalar is printed as a bare number.
        if (Scanner value = in; value.atInteger() || (value.takeCall("tensor") && value.atInteger()))
            reading.setShape(in.offset(), {});
        in.skipValue();
        in.expect(",");
        in.takeKey("device_mesh");
    }
    const std::size_t offset = in.offset();
    const bool takesSizes = in.takeCall("init_device_mesh");
    if (!takesSizes && !takeDeviceMesh(in))
        return false;
    DeviceArray devices;
    std::vector<std::string> names;
    std::vector<std::string_view> parameters{"device_type", takesSizes ? "mesh_shape" : "mesh", "mesh_dim_names"};
    if (!takesSizes && in.atList())
        parameters = {in.at("(") ? "printed" : "mesh", "device_type"};
    std::optional<Scanner> strides;
    readArguments(reading, parameters, [&](std::string_view name) {
        if (name == "printed")
            readPrintedSizes(in, devices.shape, names);
        else if (name == "mesh_shape")
            devices.shape = in.integers();
        else if (name == "mesh" && devices.shape.empty())
            devices = readDeviceArray(reading);
        else if (name == "mesh") // TORCH_DISTRIBUTED_DEBUG=DETAIL adds "Mesh: [[0, 1], [2, 3]]" after the strides
            devices.order = readDevicesFor(reading, devices.shape);
        else if (name == "mesh_dim_names")
            names = readNames(in);
        else if (name == "stride")
            strides = in;
        else
            return false;
        return name != "stride";
    });
    if (devices.shape.empty())
        in.fail(offset, "this mesh has no sizes");
    const bool strided = strides && devices.order.empty();
    if (strided)
        devices.order = readStridedOrder(*strides, devices.shape);
    reading.setMesh(offset, devices.shape, names, devices.order);
    if (strided && std::ranges::max(devices.order) >= std::ssize(devices.order))
        reading.notes.emplace_back("The strides show a part of a larger mesh. The text does not say where that part "
                                   "begins, so Shardscope guesses rank 0.");
    return true;
}

enum class Kind { Shard, Partial, MaskPartial, NormPartial, Replicate };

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
    if (in.takeCall("_MaskPartial") || in.takeCall("MaskPartial") || in.take("MaskP(") || in.take("_MaskP("))
        return Kind::MaskPartial;
    if (in.takeCall("_NormPartial") || in.take("NormP(") || in.take("_NormP("))
        return Kind::NormPartial;
    return in.take("R") ? std::optional(Kind::Replicate) : std::nullopt;
}

/// The 2-norm of a whole is the 2-norm of the norms of its pieces, not their sum.
std::string readNormReduction(Reading& reading)
{
    constexpr auto byNorm = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"2", "norm"}, {"1", "sum"}, {"0", "sum"}, {"inf", "max"}, {"-inf", "min"}});
    Scanner& in = reading.in;
    std::string reduction = "norm";
    readArguments(reading, {"norm_type"}, [&](std::string_view name) {
        if (name == "reduce_op") // it follows from the norm
            reading.reduction();
        if (name != "norm_type")
            return name == "reduce_op";
        for (const auto& [norm, meaning] : byNorm) {
            if (in.take(norm)) {
                in.take(".0");
                reduction = meaning;
                return true;
            }
        }
        in.expected("a norm of 0, 1, 2, inf or -inf");
    });
    return reduction;
}

OutputPlacement readPlacement(Reading& reading)
{
    Scanner& in = reading.in;
    OutputPlacement placement{.offset = in.offset()};
    const auto kind = takeKind(in);
    if (!kind)
        in.expected("a placement: Shard(0), Replicate(), Partial() or _StridedShard(0, split_factor=2)");
    if (kind == Kind::NormPartial) {
        placement.reduction = readNormReduction(reading);
    } else if (kind == Kind::Partial || kind == Kind::MaskPartial) {
        const bool named =
            in.takeKey("reduce_op") || (kind == Kind::Partial ? !in.at(")") : Reading::isReduction(in.word()));
        placement.reduction = named ? reading.reduction() : "sum";
        // The mask of an embedding says which terms are zero, not who holds them.
        while (kind == Kind::MaskPartial && !in.at(")") && !in.atEnd() && !in.at("]") && !in.at("}")) {
            in.take(",");
            in.skipValue();
        }
        in.expect(")");
    } else if (kind == Kind::Shard) {
        readArguments(reading, {"dim", "sf"}, [&](std::string_view name) {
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

std::size_t dimensionOf(const Reading& reading, const OutputPlacement& placement)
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

/// The order of the cuts of one dimension, which are listed in the order of the mesh.
void checkTurns(const Scanner& in, const std::vector<OutputPlacement>& cuts)
{
    if (std::ranges::none_of(cuts, [](const OutputPlacement& cut) { return cut.turn.has_value(); }))
        return;
    for (Index turn = 0; turn < std::ssize(cuts); ++turn) {
        if (std::ranges::count(cuts, std::optional(turn), &OutputPlacement::turn) != 1)
            in.fail(cuts[0].offset,
                    fmt::format("dimension {} has {}, but the shard order does not name each of them once",
                                *cuts[0].dim, countText(std::ssize(cuts), "shard")),
                    "Paste the whole order, as in S(0)[1]S(0)[0].");
        if (cuts[turn].splitFactor > 1 && !std::ranges::is_sorted(cuts, {}, &OutputPlacement::turn))
            in.fail(cuts[turn].offset, "a strided shard and a shard order both change the order of this dimension",
                    "Give only one of the two.");
    }
}

Layout layoutOf(const Reading& reading, std::size_t offset, const std::vector<OutputPlacement>& placements)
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
    std::map<std::size_t, std::vector<OutputPlacement>> byDimension;
    for (const OutputPlacement& placement : placements) {
        turns.emplace_back(placement.turn.value_or(0), turns.size());
        if (placement.dim)
            byDimension[dimensionOf(reading, placement)].push_back(placement);
    }
    for (const auto& [dim, cuts] : byDimension)
        checkTurns(reading.in, cuts);
    std::ranges::sort(turns);
    std::vector<Cuts> dims;
    std::vector<SubAxis> partialAxes;
    std::optional<std::string> reduction;
    for (const auto& [turn, place] : turns) {
        const OutputPlacement& placement = placements[place];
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
    return !reading.hasAxis(word)
           && (word.find_first_not_of("RSP_") == std::string_view::npos || word.ends_with("MaskP")
               || word.ends_with("NormP"));
}

/// A list, or short forms that are run together.
std::vector<OutputPlacement> readPlacements(Reading& reading)
{
    Scanner& in = reading.in;
    std::vector<OutputPlacement> placements;
    in.oneOrList([&] {
        do {
            placements.push_back(readPlacement(reading));
        } while (in.at("R") || atPlacement(reading, in));
    });
    return placements;
}

/// "(ShardOrderEntry(tensor_dim=0, mesh_dims=(1, 0)),)" lists the axes that split a dimension, major first.
void readShardOrder(Reading& reading, std::vector<OutputPlacement>& placements)
{
    Scanner& in = reading.in;
    if (in.takeWord("None"))
        return;
    in.list([&] {
        const std::size_t offset = in.offset();
        if (!in.takeCall("ShardOrderEntry"))
            in.expected("ShardOrderEntry");
        Index dim = -1;
        Shape axes;
        readArguments(reading, {"tensor_dim", "mesh_dims"}, [&](std::string_view name) {
            if (name == "tensor_dim")
                dim = in.integer();
            else if (name == "mesh_dims")
                axes = in.integers();
            return name == "tensor_dim" || name == "mesh_dims";
        });
        for (Index turn = 0; const Index axis : axes) {
            if (axis < 0 || axis >= std::ssize(placements) || placements[axis].dim != dim)
                in.fail(offset, fmt::format("the shard order needs placement {} to be Shard({})", axis, dim));
            placements[axis].turn = turn++;
        }
    });
}

/// What repr() prints of a DTensorSpec.
Layout readSpecRepr(Reading& reading, std::size_t offset)
{
    Scanner& in = reading.in;
    std::vector<OutputPlacement> placements;
    readArguments(reading, {"mesh", "placements", "tensor_meta", "shard_order"}, [&](std::string_view name) {
        if (name == "mesh")
            return readDTensorMesh(reading);
        if (name == "placements")
            placements = readPlacements(reading);
        else if (name == "shard_order")
            readShardOrder(reading, placements);
        else if (name != "tensor_meta")
            return false;
        else if (in.takeCall("TensorMeta"))
            readArguments(reading, {"shape", "stride", "dtype"},
                          [&](std::string_view key) { return readTensorArgument(reading, key); });
        else
            in.skipValue();
        return true;
    });
    reading.requireMesh();
    return layoutOf(reading, offset, placements);
}

/// "Spec(f32[8, 8](S(0)R))", or in older releases "Spec(S(0)R on (8, 8))", after the first bracket.
std::vector<OutputPlacement> readShortSpec(Reading& reading)
{
    Scanner& in = reading.in;
    if (!in.atList() && !atPlacement(reading, in)) {
        if (in.takeWord("unknown")) {
            in.takeWord("shape");
        } else {
            in.blame(in.offset(), [&] { reading.tensor.dtype = parseDType(in.name("an element type")); });
            readTensorArgument(reading, "shape");
        }
    }
    std::vector<OutputPlacement> placements = readPlacements(reading);
    if (in.takeWord("on") && !(in.takeWord("unknown") && in.takeWord("shape")))
        readTensorArgument(reading, "shape");
    in.expect(")");
    return placements;
}

std::optional<Layout> readDTensorText(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    if (in.takeCall("DTensorSpec"))
        return readSpecRepr(reading, offset);
    Scanner ahead = in;
    const bool isSpec = ahead.takeCall("Spec");
    if (!isSpec && !ahead.take("["))
        ahead.take("(");
    if (!isSpec && !atPlacement(reading, ahead))
        return std::nullopt;
    reading.requireMesh();
    if (isSpec) {
        in = ahead;
        return layoutOf(reading, offset, readShortSpec(reading));
    }
    std::vector<OutputPlacement> placements = readPlacements(reading);
    ahead = in;
    ahead.take(",");
    if (ahead.takeKey("shard_order")) {
        in = ahead;
        readShardOrder(reading, placements);
    }
    in.take(")"); // the end of a printed DTensor
    return layoutOf(reading, offset, placements);
}

/// The dimension's cuts in the order of the mesh. An axis that comes too early takes its piece of each band that the
/// later ones will tell apart.
Cuts inMeshOrder(const Layout& layout, std::size_t dim)
{
    Cuts cuts = layout.dims()[dim];
    if (!cuts.empty() && cuts[0].rule == Cut::Rule::Banded)
        throw Inexpressible(fmt::format("a strided shard has equal bands, but dimension {} lists its own", dim));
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
    const std::string& reduction = layout.reduction();
    const std::string partial = fmt::format("Partial({})", reduction == "sum" ? "" : inQuotes(reduction));
    for (const std::size_t place : placesOf(mesh, layout.partialAxes()))
        placements[place] = reduction == "norm" ? "_NormPartial(2)" : partial;
    return fmt::format("{} [{}]", deviceMeshText(mesh), fmt::join(placements, ", "));
}

} // namespace

const Notation dTensor{"DTensor", readDTensorMesh, readDTensorText, printDTensorText};

} // namespace shardscope::notation
