#pragma once

#include "core/checkpoint/checkpoint.h"
#include "core/formats/weight_writer.h"
#include "core/layout/sharding.h"
#include "core/model/sharded_model.h"
#include "core/targets/targets.h"

namespace shardscope {

/// One of several conversions that together write one output.
struct OutputPart {
    Index number = 0;
    Index count = 1;

    /// Which of so many weight files this part writes. Part 0 always has the first.
    Range shareOf(Index files) const;
};

/// The slices of one tensor in consecutive weight files.
struct OutputPlacement {
    Range files;
    std::shared_ptr<const Layout> layout;
    /// The rank of the first file.
    Rank firstRank = 0;

    auto operator<=>(const OutputPlacement&) const = default;
};

/// All but the name of a tensor of the output.
struct OutputKind {
    DType dtype;
    Shape shape;
    Role role = Role::Weight;
    /// For a tensor of one element or none, the shape that the source saved. A strategy may list another.
    std::optional<Shape> savedShape;
    /// A single number that no strategy lists, or an empty tensor. Each file has its copy in WeightOutput::counters.
    bool counter = false;
    /// By ascending file. A whole tensor has none until arrangeOutput() gives it a file.
    std::vector<OutputPlacement> placements;

    auto operator<=>(const OutputKind&) const = default;
};

struct OutputTensor {
    std::string name;
    /// Tensors that are alike share it, since an output may have 200,000 of them.
    std::shared_ptr<const OutputKind> kind;

    Region regionIn(const OutputPlacement& placement, Index file) const;
};

struct WeightOutput {
    /// Within the output folder.
    Path name;
    std::optional<Rank> rank;
    /// Null for a file of another part.
    std::shared_ptr<const WeightFileLayout> layout;
    std::vector<Frame> counters;
};

/// An index, a strategy or a configuration.
struct SmallOutput {
    Path name;
    std::string text;
    /// The part that writes this weight file writes the small file too.
    Index with = 0;
};

/// Everything that a conversion writes, apart from the values of the tensors.
struct Output {
    Container container = Container::Safetensors;
    std::vector<OutputTensor> tensors;
    /// Those of all parts.
    std::vector<WeightOutput> weightFiles;
    std::vector<SmallOutput> smallFiles;
    /// The weight files of this part.
    Range share;

    bool writes(Index file) const { return file >= share.begin && file < share.end; }
    bool writes(const OutputTensor& tensor) const;
    /// The files of this part that the placement has slices in.
    Range ownFiles(const OutputPlacement& placement) const;
    /// The size of this part's weight files.
    Total weightBytes() const;
    /// Disjoint regions that together are all that this part needs of the tensor.
    std::vector<Region> coverOf(const OutputTensor& tensor) const;
    /// Gives this part's weight files their layouts. Any two placements must have the same files, or none in common.
    void layOutFiles(OutputForm form);
    std::vector<const OutputTensor*> tensorsByName() const;
};

/// One region if the regions, which are equal or disjoint, add up to one. Otherwise each distinct region.
std::vector<Region> joinedRegions(std::vector<Region> regions);

/// A part's weight files while they are being written. The output must outlive this object.
class UnfinishedFiles : public Checkpoint {
public:
    /// The files are in `scratch`. `folder` is where they will be, and is what errors name.
    UnfinishedFiles(const Output& output, const Path& scratch, const Path& folder);

    /// The files may hold only some slices, so each slice counts as a replica. Equal regions are adjacent.
    StoredTensor locate(std::string_view name) const override;
    /// `file` is one of `files`.
    const Path& finalPathOf(const Path& file) const { return m_finalPaths[&file - files.data()]; }

private:
    const Output& m_output;
    /// By name.
    std::vector<const OutputTensor*> m_tensors;
    std::vector<Path> m_finalPaths;
};

} // namespace shardscope
