#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// Makes layouts of entries. Each distinct spelling is resolved once, and checked once against each shape.
class EntryResolver {
public:
    /// `mesh` brings names or an order of ranks; without it the stage begins at `firstRank`.
    StageLayout resolveEntry(const std::shared_ptr<const MindSporeLayout>& written, Index stage, Rank firstRank,
                             const std::shared_ptr<const Mesh>& mesh = {});

    /// Gives the parameter the shape that its file records. An entry that does not fit it becomes invalid.
    void setRecordedShape(Parameter& parameter, const Shape& shape);
    /// Gives the parameter its true shape, regrouping a flattened map. Throws InputError where it does not fit.
    void setTrueShape(Parameter& parameter, const Shape& shape);
    /// Regroups a flattened map into `tensorRank` dimensions. False if there is no way to, or more than one.
    bool regroup(Parameter& parameter, Index tensorRank);
    /// Regroups wherever the recorded shape looks flattened.
    void regroupWhereLikely(Parameter& parameter);

private:
    /// `joins` lists the dimensions of the written map that are one with their next.
    void join(Parameter& parameter, const std::vector<std::size_t>& joins);
    std::shared_ptr<const Finding> misfit(const std::shared_ptr<const Layout>& layout, const Shape& shape);

    Spellings m_spellings;
    std::map<std::tuple<std::shared_ptr<const MindSporeLayout>, Rank, std::shared_ptr<const Mesh>>, StageLayout>
        m_entries;
    std::map<std::pair<std::shared_ptr<const Layout>, Shape>, std::shared_ptr<const Finding>> m_misfits;
};

/// Whether the recorded shape and map are what MindSpore makes of a dimension with several axes.
bool mayBeFlattened(const Parameter& parameter);

/// The layout; throws the entry's fault, with the parameter's name, if it is invalid.
const Layout& requireLayout(const Parameter& parameter, const StageLayout& entry);

} // namespace shardscope
