#pragma once

#include "core/layout/sharding.h"
#include "core/layout/tensor_type.h"

namespace shardscope {

/// "0.25", "65,536" or "583 M"
std::string roundedText(double number);

/// Puts amounts into words: as bytes, as elements where the type is unknown, and as fractions where the shape is.
struct Amounts {
    Index tensorElements = 1;
    bool shapeKnown = true;
    std::optional<DType> dtype;

    /// "8 MiB", "512 elements" or "1/8 of the tensor"
    std::string text(Total elements) const;
    /// The same with few letters: "8 MiB", "512" or "1/8".
    std::string brief(Total elements) const;
    /// The number behind the text: bytes, elements or tensors.
    double amount(Total elements) const;
};

/// A boundary within a dimension: "1024", or "1/8" if the length is a placeholder.
std::string edgeText(Index edge, Index length, bool shapeKnown);

/// "[0:4, 0:8]", or "[block 3 of 8, whole]" if the shape is a placeholder.
std::string sliceText(const Region& region, const Shape& shape, bool shapeKnown);

/// "dp=1, tp=2"
std::string coordinatesText(const Mesh& mesh, Position position);

/// "8 slices, each on 2 ranks" or "Each of 4 ranks holds one term of the sum"
/// `stages` hold the tensor in this same way.
std::string slicesText(const Layout& layout, Index stages = 1);
/// Of the layouts of a tensor's stages: how many stages hold each slice. It is 1 unless all stages are alike.
Index alikeStages(std::span<const Layout> layouts);
/// The same for a table: "4×1 slices, 2 replicas" or "whole on 8 devices".
std::string splitText(const Layout& layout);

/// The same by the axes' names: "rows ÷4 by tp, optimizer ÷2 by dp", or "whole".
std::string cutsText(const Layout& layout);
/// "rows" or "columns" for a matrix, and otherwise "elements".
std::string_view dimensionNoun(std::size_t dim, Index tensorRank);
/// Why the position holds what it does, in paragraphs with the actual figures.
std::vector<std::string> explainSlice(const Sharding& sharding, bool shapeKnown, Position position,
                                      const DimNames& names = {});

/// The ranks that share one slice through optimizer sharding; empty without it.
std::vector<Rank> optimizerGroup(const Layout& layout, Position position);

} // namespace shardscope
