#pragma once

#include "core/notation/scanner.h"

namespace shardscope::notation {

/// Reads the arguments of a call, up to and including ")". Positional arguments get their names from `parameters`.
/// `argument` reads one value, or returns false if the value says nothing about the layout.
void readArguments(Scanner& in, const std::vector<std::string_view>& parameters,
                   const std::function<bool(std::string_view name)>& argument);

/// A tuple of strings, a single one, or None.
std::vector<std::string> readNames(Scanner& in);

/// An array of devices or ranks. An empty order means 0, 1, 2, ….
struct DeviceArray {
    Shape shape;
    std::vector<Rank> order;
};

/// Nested lists, and the usual ways to make them with `range`, NumPy, JAX and PyTorch.
DeviceArray readDeviceArray(Scanner& in);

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
