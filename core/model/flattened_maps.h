#pragma once

#include "core/formats/strategy_file.h"
#include "core/model/sharded_model.h"

namespace shardscope {

// A JSON strategy "flattens" a dimension that several axes split. For example, shape [64] with the map [[1, 0]] on the
// mesh [2, 4] is written as shape [2, 32] with the map [1, 0]. To "regroup" is to undo that.

/// Turns MindSpore's entries into layouts. Each distinct entry is resolved once, and checked once against each shape.
class EntryResolver {
public:
    /// `mesh` brings axis names or an order of ranks. Without a mesh, the stage begins at `firstRank`.
    StageLayout resolveEntry(const std::shared_ptr<const MindSporeLayout>& written, Index stage, Rank firstRank,
                             const std::shared_ptr<const Mesh>& mesh = {});

    /// Another spelling for a valid entry, on the same mesh with the same axis names.
    std::shared_ptr<const Layout> respell(const StageLayout& entry, MindSporeLayout written);
    /// Gives the parameter the shape that its file records. An entry that does not fit the shape becomes invalid.
    void setRecordedShape(Parameter& parameter, const Shape& shape);
    /// Gives the parameter its true shape, and regroups a flattened map. Throws InputError if the shape does not fit.
    void setTrueShape(Parameter& parameter, const Shape& shape);
    /// Regroups a flattened map into `tensorRank` dimensions. Returns false unless there is exactly one way to do so.
    bool regroup(Parameter& parameter, Index tensorRank);
    /// Regroups wherever the recorded shape looks flattened.
    void regroupWhereLikely(Parameter& parameter);

private:
    /// Joins each listed dimension of the written map with the next one.
    void join(Parameter& parameter, const std::vector<std::size_t>& joins);
    std::shared_ptr<const Finding> misfit(const std::shared_ptr<const Layout>& layout, const Shape& shape);

    Spellings m_spellings;
    std::map<std::shared_ptr<const Layout>, std::shared_ptr<const Mesh>> m_meshes;
    std::map<std::tuple<std::shared_ptr<const MindSporeLayout>, Rank, std::shared_ptr<const Mesh>>, StageLayout>
        m_entries;
    std::map<std::pair<std::shared_ptr<const Layout>, Shape>, std::shared_ptr<const Finding>> m_misfits;
};

/// The parameter with a shape that the user supplies. A flattened map is regrouped to fit.
/// Throws InputError if an entry is invalid or the shape does not fit.
Parameter withShape(const Parameter& parameter, const Shape& shape);

} // namespace shardscope
