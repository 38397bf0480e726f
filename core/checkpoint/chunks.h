#pragma once

#include "core/layout/region.h"

#include <functional>

namespace shardscope {

/// What is read at once: consecutive row-major elements of a tensor. Each slice stores its share of them contiguously.
struct Chunk {
    Region region;
    /// The row-major number of its first element.
    Index first = 0;
    Index elements = 0;
};

/// Covers the shape in row-major order, with chunks of at most `mostElements`.
void forEachChunk(const Shape& shape, Index mostElements, const std::function<void(const Chunk&)>& visit);

/// Visits each run of consecutive elements of `region`, in order. `visit` gets the row-major number of the run's first
/// element, and the run's length.
void forEachRun(const Shape& shape, const Region& region, const std::function<void(Index, Index)>& visit);

/// Copies the array of `part` to its places in the array of `whole`. Elements have `width` bytes.
void scatter(std::span<const char> values, const Region& part, std::span<char> into, const Region& whole, Index width);

/// The reverse of scatter(): copies `part` out of the array of `whole`.
void gather(std::span<const char> values, const Region& whole, std::span<char> into, const Region& part, Index width);

/// The start of the buffer, which grows if it is too short.
std::span<char> atLeast(std::vector<char>& buffer, Index bytes);

} // namespace shardscope
