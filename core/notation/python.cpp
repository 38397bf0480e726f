#include "core/notation/python.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <numeric>

namespace shardscope::notation {
namespace {

void readNested(Scanner& in, std::size_t depth, DeviceArray& array)
{
    const std::size_t offset = in.offset();
    if (array.order.empty() && in.atList() && depth == array.shape.size() && std::ssize(array.shape) < limits::meshAxes)
        array.shape.push_back(0);
    if (depth == array.shape.size()) {
        array.order.push_back(in.integer());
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

void reshape(Scanner& in, DeviceArray& array)
{
    const std::size_t offset = in.offset();
    array.shape = readNumbers(in);
    if (array.shape.empty())
        in.fail(offset, "expected the sizes of the mesh");
}

DeviceArray readArray(Scanner& in, int depth)
{
    constexpr int deepest = 4;
    DeviceArray array;
    const auto skipOtherArguments = [&] {
        in.take(",");
        in.itemsUntil(")", [&] { in.skipValue(); });
    };
    if (in.atList()) {
        readNested(in, 0, array);
    } else if (depth < deepest
               && (in.takeCall("array") || in.takeCall("asarray") || in.takeCall("tensor") || in.takeCall("list"))) {
        array = readArray(in, depth + 1);
        skipOtherArguments();
    } else if (in.takeCall("range") || in.takeCall("arange")) {
        array = readRange(in);
    } else if (in.takeCall("create_device_mesh")) {
        in.takeKey("mesh_shape");
        array.shape = in.integers();
        skipOtherArguments();
    } else if (in.takeCall("devices") || in.takeCall("local_devices")) {
        skipOtherArguments();
    } else if (in.takeCall("reshape")) { // of a variable
        reshape(in, array);
    } else {
        in.expected("an array of devices", "Write it out, as in [[0, 1], [2, 3]].");
    }
    if (array.order.empty() && in.take("[")) {
        array.order = in.integers();
        array.shape = {std::ssize(array.order)};
        in.expect("]");
    }
    while (in.take(".")) {
        if (!in.takeCall("reshape") && !in.takeCall("view"))
            in.expected("reshape", "Write the devices out, as in [[0, 1], [2, 3]].");
        reshape(in, array);
    }
    return array;
}

} // namespace

void readArguments(Scanner& in, const std::vector<std::string_view>& parameters,
                   const std::function<bool(std::string_view name)>& argument)
{
    std::size_t position = 0;
    in.itemsUntil(")", [&] {
        std::string name = lowerCase(in.word());
        if (name.empty() || !in.takeKey(name)) {
            if (position == parameters.size())
                in.expected(R"-(")")-");
            name = parameters[position++];
        }
        if (!argument(name))
            in.skipValue();
    });
}

std::vector<std::string> readNames(Scanner& in)
{
    std::vector<std::string> names;
    if (!in.takeWord("None"))
        in.oneOrList([&] { names.push_back(in.name("the name of a mesh axis")); });
    return names;
}

DeviceArray readDeviceArray(Scanner& in)
{
    const std::size_t offset = in.offset();
    DeviceArray array = readArray(in, 0);
    if (array.shape.empty())
        in.fail(offset, "this does not say how many devices there are", "Add the sizes, as in .reshape(2, 4).");
    return array;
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
