#pragma once

#include "core/model/parallelism.h"

namespace shardscope {

// Two special values of opt_weight_shard_size.
inline constexpr Index noShards = 0;
inline constexpr Index allReplicas = -1;

/// All that the rules read of one tensor. Tensors that are equal in this are cut alike by any job.
struct RuledTensor {
    /// Null if no table lists the tensor.
    const WeightRow* row = nullptr;
    std::size_t dims = 0;
    std::optional<Shape> shape;
    bool ofExperts = false;
    /// The dimension that the source cuts, and why that is not known.
    std::optional<std::size_t> cut;
    std::string_view doubt;

    // These are of its weight, if it is that weight's state.
    Index earlierShards = 1;
    bool hadReplicas = false;
    bool isGradient = false;

    auto operator<=>(const RuledTensor&) const = default;
};

/// How one weight is divided, before optimizer sharding.
struct Tiling {
    enum class Axes : std::uint8_t { Dense, Experts, LegacyExperts, ServedExperts };

    Axes axes = Axes::Dense;
    Shape sizes;
    /// It counts axes from the right, and has -1 for a dimension that is not cut.
    Shape map;

    Index partsOf(std::size_t dim) const { return map[dim] < 0 ? 1 : sizes.rbegin()[map[dim]]; }
    Index tiles() const;
};

/// The source's degrees, or the likeliest ones.
Degrees sourceDegrees(const ShardedModel& source);

/// Gives the tensor, and what it is in the family's table. `before` are the source's degrees.
std::pair<RuledTensor, std::optional<Weight>> ruledTensor(const ShardedModel& source, const Degrees& before,
                                                          const Parameter& parameter);

/// How MindFormers cuts a source's tensors for a job. A weight in its family's table follows that table. Any other is
/// cut along the dimension that the source cuts. The source and the job must outlive the rules.
class TileRules {
public:
    /// Throws InputError for degrees that MindFormers cannot have.
    TileRules(const ShardedModel& source, const Job& job, std::optional<Index> askedShards);

    /// Why the source does not show how the tensor is divided. It is empty if the tensor has a tiling.
    std::string_view doubtAbout(const RuledTensor& tensor) const;
    Tiling tilingOf(const RuledTensor& tensor) const;
    Mesh meshOf(const Tiling& tiling) const;
    /// The entry's opt_weight_shard_size.
    Index optimizerSize(const RuledTensor& tensor, const Tiling& tiling) const;

private:
    bool serves() const { return m_architecture && m_architecture->form == Form::Inference; }
    bool isLegacy() const { return m_architecture && m_architecture->naming().legacy; }
    Tiling listedTiling(const WeightRow& row, std::size_t dims) const;
    Tiling legacyTiling(const WeightRow& row, std::size_t dims) const;
    Shape expertSizes() const { return {m_degrees.stageDevices() / m_degrees.ep, m_degrees.ep}; }
    Index wantedShards(const RuledTensor& tensor, bool isLarge, Index replicas) const;

    /// Null unless the source has MindFormers' own names.
    const Architecture* m_architecture;
    Degrees m_before;
    const Job& m_job;
    const Degrees& m_degrees;
    std::optional<Index> m_askedShards;
    Shape m_dense;
};

} // namespace shardscope
