#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shardscope {

/// Nested cells, outermost first. Each is "attribute-Class", or just a name.
using Cells = std::vector<std::string_view>;

/// Splits a scope at its slashes.
Cells cellsOf(std::string_view scope);
/// The same for a dump's scope. It leaves out "Gradients", "Default" and the node's own name.
Cells cellsOfDumpScope(std::string_view scope, bool fullName);
std::string scopeOf(std::span<const std::string_view> cells);

/// How many cells both begin with.
std::size_t sharedCells(const Cells& left, const Cells& right);
/// The scope without the cells that it shares with `root`.
std::string scopeWithin(const Cells& cells, std::string_view root);

/// "up" and "Linear" for "up-Linear"
std::string_view cellName(std::string_view cell);
std::string_view cellClass(std::string_view cell);
/// Whether it is an entry of a list, such as "3-Block".
bool isNumberedCell(std::string_view cell);
/// "blocks.0.up", as the names of parameters go.
std::string dottedName(std::span<const std::string_view> cells);
/// The dotted name up to the first numbered cell, or else that of the outermost.
std::string layerOf(std::string_view scope);

} // namespace shardscope
