#include "core/notation/python.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace shardscope::notation {
namespace {

constexpr std::string_view pasteTheIds =
    "Shardscope does not run code. Print mesh.device_ids in JAX, or mesh.mesh in PyTorch, "
    "and paste those numbers in place of the devices, as in [[0, 1], [2, 3]].";

void readNested(Scanner& in, std::size_t depth, DeviceArray& array)
{
    const std::size_t offset = in.offset();
    if (array.order.empty() && in.atList() && depth == array.shape.size() && std::ssize(array.shape) < limits::meshAxes)
        array.shape.push_back(0);
    if (depth == array.shape.size()) {
        // JAX prints a device as CpuDevice(id=3).
        const bool printed = in.word().ends_with("Device") && in.takeCall(in.word()) && in.takeKey("id");
        if (!in.atInteger())
            in.expected("the number of a device", std::string(pasteTheIds));
        array.order.push_back(in.integer());
        if (printed && !in.take(")")) {
            in.expect(",");
            in.itemsUntil(")", [&] { in.skipValue(); });
        }
        return;
    }
    Index length = 0;
    in.list([&] {
        readNested(in, depth + 1, array);
        ++length;
    });
    if (length == 0 || (array.shape[depth] != 0 && array.shape[depth] != length))
        in.fail(offset, "the rows of a mesh must be equally long, and not empty");
    array.shape[depth] = length;
}

/// The arguments of `reshape` and `range`: numbers, or one tuple of them.
std::vector<Index> readNumbers(Scanner& in)
{
    std::vector<Index> numbers;
    in.itemsUntil(")", [&] { in.oneOrList([&] { numbers.push_back(in.integer()); }); });
    return numbers;
}

DeviceArray readRange(Scanner& in)
{
    const std::size_t offset = in.offset();
    std::vector<Index> bounds = readNumbers(in);
    if (bounds.size() == 1)
        bounds.insert(bounds.begin(), 0);
    if (bounds.size() != 2 || bounds[0] < 0 || bounds[0] >= bounds[1] || bounds[1] > limits::devices)
        in.fail(offset, fmt::format("expected a range of ranks below {}", numberText(limits::devices)));
    DeviceArray array{.shape = {bounds[1] - bounds[0]}, .order = std::vector<Rank>(bounds[1] - bounds[0])};
    std::iota(array.order.begin(), array.order.end(), bounds[0]);
    return array;
}

/// An array whose length may be unknown, as that of jax.devices(). It is then the ranks first, first + step, …, or
/// all the ranks backwards.
struct Devices : DeviceArray {
    Rank first = 0;
    Index step = 1;
    bool backwards = false;

    bool lengthKnown() const { return !shape.empty(); }
};

/// Gives the array this shape, in which one size may be -1.
void reshape(const Scanner& in, std::size_t offset, Devices& array, Shape shape)
{
    const auto open = std::ranges::find(shape, -1);
    if (shape.empty() || (open != shape.end() && !array.lengthKnown()))
        in.fail(offset, "this does not say how many devices there are", "Write out all sizes, as in .reshape(2, 4).");
    Index count = 0;
    in.blame(offset, [&] {
        if (open != shape.end()) {
            *open = 1;
            *open = std::max<Index>(1, checkedProduct(array.shape) / Mesh::unnamed(shape).size());
        }
        count = Mesh::unnamed(shape).size();
    });
    if (array.lengthKnown() && count != checkedProduct(array.shape))
        in.fail(offset, fmt::format("{} cannot fill a mesh of shape {}",
                                    countText(checkedProduct(array.shape), "device"), listText(shape)));
    if (!array.lengthKnown() && (array.first != 0 || array.step != 1 || array.backwards)) {
        for (Index place = 0; place < count; ++place)
            array.order.push_back(array.first + array.step * (array.backwards ? count - 1 - place : place));
    }
    array.shape = std::move(shape);
}

/// Keeps the devices at these places of a list.
void pick(const Scanner& in, std::size_t offset, Devices& array, std::vector<Index> places)
{
    const Index length = array.lengthKnown() ? array.shape[0] : limits::devices;
    if (places.empty() || std::ranges::min(places) < 0 || std::ranges::max(places) >= length)
        in.fail(offset, "this index picks devices that do not exist, or none");
    for (Index& place : places)
        place = array.order.empty() ? array.first + array.step * place : array.order[place];
    array = {{.shape = {std::ssize(places)}, .order = std::move(places)}};
}

/// Reads "[[0, 2]]", "[:4]" or "[::-1]", after its first bracket.
void readIndex(Scanner& in, Devices& array)
{
    const std::size_t offset = in.offset();
    const auto refuse = [&] {
        in.fail(offset, "Shardscope cannot tell which devices this picks", std::string(pasteTheIds));
    };
    if (array.shape.size() > 1 || (array.backwards && !array.lengthKnown()))
        refuse();
    if (in.atList()) {
        pick(in, offset, array, in.integers());
        return in.expect("]");
    }
    const auto bound = [&] { return in.atInteger() ? std::optional(in.integer()) : std::nullopt; };
    const std::optional<Index> begin = bound();
    if (!in.take(":"))
        refuse();
    const std::optional<Index> end = bound();
    const Index step = in.take(":") ? bound().value_or(1) : 1;
    const bool reverses = step == -1 && !begin && !end;
    if (!in.take("]") || (step < 1 && !reverses) || begin.value_or(0) < 0 || end.value_or(0) < 0
        || std::max({begin.value_or(0), end.value_or(0), step, array.step, array.first}) > limits::devices)
        refuse();
    if (!array.lengthKnown() && !end) {
        array.first += array.step * begin.value_or(0);
        array.step *= std::abs(step);
        array.backwards = reverses;
        return;
    }
    std::vector<Index> places;
    const Index length = array.lengthKnown() ? array.shape[0] : *end;
    for (Index place = begin.value_or(0); place < std::min(end.value_or(length), length); place += std::abs(step))
        places.push_back(place);
    if (reverses)
        std::ranges::reverse(places);
    pick(in, offset, array, std::move(places));
}

Devices readArray(Reading& reading, int depth);

/// Frameworks take the first devices of a longer list.
std::vector<Rank> orderIn(Reading& reading, const Shape& shape, int depth)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    if (in.takeWord("None"))
        return {};
    Devices array = readArray(reading, depth);
    Index count = 0;
    in.blame(offset, [&] { count = Mesh::unnamed(shape).size(); });
    if (array.shape.size() == 1 && array.shape[0] > count) {
        array.shape = {count};
        array.order.resize(array.order.empty() ? 0 : count);
    }
    reshape(in, offset, array, shape);
    return array.order;
}

Devices readArray(Reading& reading, int depth)
{
    constexpr int deepest = 6;
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    Devices array;
    const auto skipOtherArguments = [&] {
        in.take(",");
        in.itemsUntil(")", [&] { in.skipValue(); });
    };
    const auto takeReshapeOf = [&](std::string_view library) {
        return lowerCase(in.word()) == library && in.takeCall("reshape");
    };
    if (depth > deepest) {
        in.expected("a simpler array of devices", std::string(pasteTheIds));
    } else if (in.atList()) {
        readNested(in, 0, array);
    } else if (in.takeCall("array") || in.takeCall("asarray") || in.takeCall("tensor") || in.takeCall("list")) {
        array = readArray(reading, depth + 1);
        skipOtherArguments();
    } else if (in.takeCall("range") || in.takeCall("arange")) {
        array = {readRange(in)};
    } else if (in.takeCall("create_device_mesh")) {
        readArguments(reading, {"mesh_shape", "devices"}, [&](std::string_view name) {
            if (name == "mesh_shape")
                array.shape = in.integers();
            else if (name == "devices")
                array.order = orderIn(reading, array.shape, depth + 1);
            return name == "mesh_shape" || name == "devices";
        });
    } else if (in.takeCall("devices") || in.takeCall("local_devices")) {
        skipOtherArguments();
    } else if (std::ranges::any_of(std::array{"np", "numpy", "jnp", "torch"}, takeReshapeOf)) {
        array = readArray(reading, depth + 1);
        in.expect(",");
        reshape(in, offset, array, readNumbers(in));
    } else if (!reading.pasted && in.takeCall("reshape")) {
        reshape(in, offset, array, readNumbers(in));
        reading.notes.emplace_back(
            "The devices are in a variable, so Shardscope guesses that they are in the order 0, 1, 2, ….");
    } else {
        in.expected("an array of devices", std::string(pasteTheIds));
    }
    while (in.at("[") || in.at(".")) {
        if (in.take("[")) {
            readIndex(in, array);
            continue;
        }
        in.expect(".");
        if (!in.takeCall("reshape") && !in.takeCall("view"))
            in.expected("reshape", std::string(pasteTheIds));
        reshape(in, offset, array, readNumbers(in));
    }
    return array;
}

} // namespace

void readArguments(Reading& reading, const std::vector<std::string_view>& parameters,
                   const std::function<bool(std::string_view name)>& argument)
{
    constexpr auto harmless = std::to_array<std::string_view>({"_init_backend",
                                                               "abstract_device",
                                                               "allow_shape_mismatch",
                                                               "allow_split_physical_axes",
                                                               "axis_types",
                                                               "backend_override",
                                                               "data",
                                                               "device",
                                                               "device_kind",
                                                               "device_type",
                                                               "global_offset",
                                                               "key",
                                                               "memory_kind",
                                                               "mesh",
                                                               "num_cores",
                                                               "platform",
                                                               "replica_id",
                                                               "stride",
                                                               "use_strided_shard_as_shard_order",
                                                               "weak_type"});
    Scanner& in = reading.in;
    std::size_t position = 0;
    in.itemsUntil(")", [&] {
        std::string name = lowerCase(in.word());
        // PyTorch prints some arguments of a mesh as "stride: (4, 1)".
        if (Scanner ahead = in; !name.empty() && ahead.takeWord(name) && (ahead.take("=") || ahead.take(":"))) {
            in = ahead;
        } else {
            if (position == parameters.size())
                in.expected(R"-(")")-");
            name = parameters[position++];
        }
        if (argument(name))
            return;
        if (std::ranges::count(harmless, name) == 0 && !in.takeWord("None"))
            in.fail(in.offset(),
                    fmt::format(
                        "Shardscope does not read the argument {:.80}, which may change which device holds what", name),
                    name.ends_with("device_ids") ? std::string(pasteTheIds)
                                                 : "Check its spelling. Remove it if it does not change the slices.");
        in.skipValue();
    });
}

Shape readSizes(Scanner& in)
{
    const bool wrapped = in.takeCall("Size");
    Shape sizes = in.integers();
    if (wrapped)
        in.expect(")");
    return sizes;
}

bool readTensorArgument(Reading& reading, std::string_view name)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    if (name == "shape")
        reading.setShape(offset, readSizes(in));
    else if (name == "dtype")
        in.blame(offset, [&] { reading.tensor.dtype = parseDType(in.takePath()); });
    return name == "shape" || name == "dtype";
}

std::vector<std::string> readNames(Scanner& in)
{
    std::vector<std::string> names;
    if (!in.takeWord("None"))
        in.oneOrList([&] { names.push_back(in.name("the name of a mesh axis")); });
    return names;
}

std::vector<Rank> readDevicesFor(Reading& reading, const Shape& shape)
{
    return orderIn(reading, shape, 0);
}

DeviceArray readDeviceArray(Reading& reading)
{
    const Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    Devices array = readArray(reading, 0);
    if (array.shape.empty())
        in.fail(offset, "this does not say how many devices there are", "Add the sizes, as in .reshape(2, 4).");
    return {std::move(array.shape), std::move(array.order)};
}

std::string tupleText(const std::vector<std::string>& items)
{
    return fmt::format("({}{})", fmt::join(items, ", "), items.size() == 1 ? "," : "");
}

std::string sizesText(const Mesh& mesh)
{
    std::vector<std::string> sizes;
    for (const MeshAxis& axis : mesh.axes())
        sizes.push_back(std::to_string(axis.size));
    return tupleText(sizes);
}

std::string namesText(const Mesh& mesh, char quote)
{
    std::vector<std::size_t> all(mesh.axes().size());
    std::iota(all.begin(), all.end(), 0);
    return tupleText(quotedNames(mesh, all, quote));
}

std::vector<std::string> quotedNames(const Mesh& mesh, const std::vector<std::size_t>& places, char quote)
{
    std::vector<std::string> names;
    names.reserve(places.size());
    for (const std::size_t place : places)
        names.push_back(inQuotes(mesh.axes()[place].name, quote));
    return names;
}

std::string entryText(const std::vector<std::string>& axes, std::string_view unsplit)
{
    if (axes.empty())
        return std::string(unsplit);
    return axes.size() == 1 ? axes[0] : tupleText(axes);
}

} // namespace shardscope::notation
