#pragma once

#include "core/notation/scanner.h"

#include <set>

namespace shardscope::notation {

/// What may follow a layout in any notation, as `key=value`.
struct Options {
    std::optional<Index> shardSize;
    std::optional<Index> shardStep;
    std::vector<SubAxis> shardAxes;
    Index field = 0;
    std::vector<Index> splitRows;
    std::vector<SubAxis> partialAxes;
    std::optional<std::string> reduction;
};

/// One layout being read: the text, and what is known so far.
class Reading {
public:
    Scanner in;
    std::optional<Index> tensorRank;
    std::optional<Shape> shape;
    /// Names that are known to be those of dimensions, so that an underscore in them begins no subscript.
    DimNames knownNames;

    std::optional<Mesh> mesh;
    /// What Shardy calls the mesh, if the text declared it.
    std::optional<std::string> meshSymbol;
    /// Set after `Layout(…)`, which is called by MindSpore's rules.
    bool meshIsCallable = false;
    /// What the text itself says of the tensor.
    TensorType tensor;
    Options options;
    /// Stands in if the text names no mesh.
    const Mesh* otherMesh = nullptr;
    /// Set if text around the layout is passed over. A variable could then be anything.
    bool pasted = false;
    /// As in ParsedLayout.
    bool foreign = false;
    /// Sentences on what was assumed or passed over.
    std::vector<std::string> notes;

    Reading(Scanner text, std::optional<Index> knownRank, const TensorType& known, const Mesh* standIn = nullptr);

    /// `offset` is where the mesh's text begins. Without names, the axes get those of Mesh::unnamed.
    void setMesh(std::size_t offset, const Shape& sizes, const std::vector<std::string>& names = {},
                 std::vector<Rank> order = {});
    const Mesh& requireMesh();
    void setShape(std::size_t offset, Shape named);

    bool hasAxis(std::string_view name) const;
    /// Reads the name of a mesh axis and returns its place from the left.
    std::size_t axisPlace();
    /// The same, and also claims the axis: a layout may use each axis once.
    std::size_t claimedPlace();
    /// Reads and claims an axis, or a factor of one: `tp` or `tp:(1)2`.
    SubAxis claimedAxis();
    /// Lets another tensor on the same mesh use the axes again.
    void releaseAxes();
    /// Refuses an axis that overlaps one that the layout already uses.
    void claim(std::size_t offset, SubAxis axis);
    /// Reads `{item, …}`.
    std::vector<SubAxis> claimedSet();
    static bool isReduction(std::string_view name);
    /// Reads the name of a reduction, such as "sum".
    std::string reduction();

    /// Adds whole dimensions up to the tensor's rank.
    std::vector<Cuts> filled(std::vector<Cuts> dims) const;

private:
    void claimPlace(std::size_t offset, std::size_t place);

    std::vector<SubAxis> m_claimed;
    std::set<std::size_t> m_claimedPlaces;
};

/// The layout keeps its MindSpore spelling only if the devices are in rank order, because that spelling has no other
/// order.
Layout resolveOn(const MindSporeLayout& written, const Mesh& mesh);

} // namespace shardscope::notation
