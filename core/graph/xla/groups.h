#pragma once

#include "core/layout/mesh.h"

namespace shardscope::xla {

/// Which devices of a collective talk to each other. A rank is a position in the mesh.
class Groups {
public:
    /// Reads the value of replica_groups in any of its spellings, or else that of source_target_pairs. Throws
    /// InputError.
    Groups(std::string text, bool arePairs, Index devices);

    const std::string& text() const { return m_text; }
    bool arePairs() const { return m_arePairs; }
    /// A permute's sources and targets.
    const std::vector<std::vector<Rank>>& pairs() const;
    /// The size of the largest group. For a permute it is 2 if anything moves.
    Index size() const { return m_size; }
    /// The axes whose coordinates count the members in XLA's order, if there are such axes.
    const std::optional<std::vector<SubAxis>>& order() const { return m_order; }
    /// The axes that each group spans, in the order of the mesh. A permute needs a mesh: it spans each axis along which
    /// a pair moves.
    std::optional<std::vector<SubAxis>> axes(const std::optional<Mesh>& mesh) const;
    /// In XLA's order. Without a mesh, a permute's group has the ranks that its pairs link with this one.
    std::vector<Rank> groupOf(Rank rank, const std::optional<Mesh>& mesh) const;

private:
    void findAxes(Index devices);

    std::string m_text;
    bool m_arePairs;
    Index m_size = 1;
    /// Empty where `m_order` says the same.
    std::vector<std::vector<Rank>> m_listed;
    std::optional<std::vector<SubAxis>> m_order;
    std::optional<std::vector<SubAxis>> m_spanned;
};

/// The same axes, cut where an axis of the mesh ends. None if they do not fit the mesh.
std::optional<std::vector<SubAxis>> cutToMesh(const std::vector<SubAxis>& axes, const Mesh& mesh);

} // namespace shardscope::xla
