#pragma once

#include "core/notation/scanner.h"

namespace shardscope::notation {

/// The arguments of a call, up to and including its ")". Positional ones are given the `parameters`' names in turn.
/// `argument` reads a value, or returns false for one that says nothing about the layout.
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
/// Those of some axes.
std::vector<std::string> quotedNames(const Mesh& mesh, const std::vector<std::size_t>& places, char quote);
/// A dimension's entry: `unsplit`, one axis, or a tuple of several.
std::string entryText(const std::vector<std::string>& axes, std::string_view unsplit);

} // namespace shardscope::notation
