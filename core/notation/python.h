#pragma once

#include "core/notation/reading.h"
#include "core/notation/scanner.h"

namespace shardscope::notation {

/// Reads the arguments of a call, up to and including ")". Positional arguments get their names from `parameters`.
/// `argument` reads one value, or returns false to pass over it. That is an error, unless the value is None or the
/// argument is known to say nothing about the layout.
void readArguments(Reading& reading, const std::vector<std::string_view>& parameters,
                   const std::function<bool(std::string_view name)>& argument);

/// Reads the value of "shape" or "dtype" into the reading's tensor. Returns false for any other name.
bool readTensorArgument(Reading& reading, std::string_view name);

/// A tuple of integers, perhaps within torch.Size(…).
Shape readSizes(Scanner& in);

/// A tuple of strings, a single one, or None.
std::vector<std::string> readNames(Scanner& in);

/// An array of devices or ranks. An empty order means 0, 1, 2, ….
struct DeviceArray {
    Shape shape;
    std::vector<Rank> order;
};

/// Nested lists, and the usual ways to make them with `range`, NumPy, JAX and PyTorch.
DeviceArray readDeviceArray(Reading& reading);
/// The same for the devices that fill a mesh of this shape. Gives their order.
std::vector<Rank> readDevicesFor(Reading& reading, const Shape& shape);

/// "(a, b)", "(a,)" or "()"
std::string tupleText(const std::vector<std::string>& items);
std::string sizesText(const Mesh& mesh);
/// The quoted names of all axes, as a tuple.
std::string namesText(const Mesh& mesh, char quote);
/// The quoted names of the axes at these places.
std::vector<std::string> quotedNames(const Mesh& mesh, const std::vector<std::size_t>& places, char quote);
/// A dimension's entry: `unsplit`, one axis, or a tuple of several.
std::string entryText(const std::vector<std::string>& axes, std::string_view unsplit);

} // namespace shardscope::notation
