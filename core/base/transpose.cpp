#include "core/base/transpose.h"
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace shardscope {
namespace {

/// Transposes a square with 16 bytes in each row. The strides are in bytes.
template <typename Element, std::size_t... Lane>
void transposeSquare(const char* from, Index fromStride, char* to, Index toStride, std::index_sequence<Lane...>)
{
    constexpr Index side = sizeof...(Lane);
    using Vector [[gnu::vector_size(16)]] = Element;
    struct Row {
        Vector lanes;
    };
    std::array<Row, side> rows;
    (std::memcpy(&rows[Lane], from + Lane * fromStride, sizeof(Row)), ...);
    // Each round interleaves the upper half of the rows with the lower half. That rotates the bits of every element's
    // number by one, so log2(side) rounds swap the row with the column.
    const auto mixed = [&]<std::size_t At>(std::integral_constant<std::size_t, At>) {
        return Row{__builtin_shufflevector(rows[At / 2].lanes, rows[At / 2 + side / 2].lanes,
                                           (At % 2 * side / 2 + Lane / 2 + Lane % 2 * side)...)};
    };
#pragma GCC unroll 4
    for (Index round = 1; round < side; round *= 2)
        rows = {mixed(std::integral_constant<std::size_t, Lane>())...};
    (std::memcpy(to + Lane * toStride, &rows[Lane], sizeof(Row)), ...);
}

/// Does as many whole tiles as fit, and returns a tile's side.
template <typename Element>
Index transposeTiles(const char* values, Index rows, Index columns, char* into, Index stride)
{
    constexpr Index width = sizeof(Element);
    constexpr Index side = 16 / width;
    // A tile's row is one cache line. Rows of a matrix often share their place in the cache, so each line is used
    // whole before the next one is touched.
    constexpr Index tile = 64 / width;
    std::array<char, tile * 64> turned;
    for (Index row = 0; row + tile <= rows; row += tile) {
        for (Index column = 0; column + tile <= columns; column += tile) {
            for (Index down = 0; down < tile; down += side) {
                for (Index across = 0; across < tile; across += side)
                    transposeSquare<Element>(values + ((row + down) * columns + column + across) * width,
                                             columns * width, &turned[across * 64 + down * width], 64,
                                             std::make_index_sequence<side>());
            }
            for (Index line = 0; line < tile; ++line)
                std::memcpy(into + ((column + line) * stride + row) * width, &turned[line * 64], 64);
        }
    }
    return tile;
}

} // namespace

void transpose(std::span<const char> values, Index rows, std::span<char> into, Index stride, Index width)
{
    const Index columns = std::ssize(values) / width / rows;
    Index tile = rows + 1;
    if (width == 1)
        tile = transposeTiles<std::uint8_t>(values.data(), rows, columns, into.data(), stride);
    else if (width == 2)
        tile = transposeTiles<std::uint16_t>(values.data(), rows, columns, into.data(), stride);
    else if (width == 4)
        tile = transposeTiles<std::uint32_t>(values.data(), rows, columns, into.data(), stride);
    for (Index row = 0; row < rows; ++row) {
        for (Index column = row < rows - rows % tile ? columns - columns % tile : 0; column < columns; ++column)
            std::memcpy(&into[(column * stride + row) * width], &values[(row * columns + column) * width], width);
    }
}

} // namespace shardscope
