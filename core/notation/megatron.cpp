#include "core/base/text.h"
#include "core/notation/notations.h"
#include "core/notation/python.h"
#include <fmt/format.h>

// ShardedTensor(global_shape=(24, 10), axis_fragmentations=(4, 1), …), as Megatron prints one slice.

namespace shardscope::notation {
namespace {

std::optional<Layout> readMegatronText(Reading& reading)
{
    Scanner& in = reading.in;
    const std::size_t offset = in.offset();
    if (!in.takeCall("ShardedTensor"))
        return std::nullopt;
    Shape pieces;
    Shape local;
    readArguments(reading, {}, [&](std::string_view name) {
        if (name == "axis_fragmentations" && in.atList())
            pieces = in.integers();
        else if (name == "local_shape")
            local = readSizes(in);
        else if (name == "prepend_axis_num")
            in.integer();
        else if (name == "flattened_range" && !in.takeWord("None"))
            in.fail(in.offset(), "a flattened range is a part of a slice, not a layout",
                    "Paste the ShardedTensor of the weight itself.");
        else if (name != "flattened_range")
            return readTensorArgument(reading, name == "global_shape" ? "shape" : name);
        return true;
    });
    const Shape shape = reading.tensor.shape.value_or(Shape());
    if (!reading.tensor.shape || pieces.size() != shape.size() || local.size() > shape.size())
        in.fail(offset, "a ShardedTensor needs a global_shape, and axis_fragmentations for each of its dimensions");

    Shape sizes;
    std::vector<std::string> names;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        if (pieces[dim] != 1) {
            sizes.push_back(pieces[dim]);
            names.push_back(fmt::format("dim{}", dim));
        }
    }
    reading.setMesh(offset, sizes, names);
    // The dimensions in front, such as the layer, are not in the local shape.
    local.insert(local.begin(), shape.size() - local.size(), 0);
    std::vector<Cuts> dims(shape.size());
    for (std::size_t dim = 0, axis = 0; dim < shape.size(); ++dim) {
        if (local[dim] != 0 && Total{local[dim]} * pieces[dim] != shape[dim])
            in.fail(offset, fmt::format("{} of length {} do not make up dimension {}, which has {}",
                                        countText(pieces[dim], "piece"), local[dim], dim, shape[dim]));
        if (pieces[dim] != 1)
            dims[dim].push_back({.axis = reading.mesh->subAxis(axis++)});
    }
    reading.notes.emplace_back(
        "A ShardedTensor does not say which rank holds which slice. The ranks here only number the slices.");
    return Layout(*reading.mesh, std::move(dims));
}

} // namespace

const Notation megatron{.name = "Megatron", .read = readMegatronText};

} // namespace shardscope::notation
