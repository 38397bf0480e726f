#pragma once

#include "core/model/memory.h"
#include "core/targets/tile_rules.h"

namespace shardscope {

/// What the fullest device of a stage stores of a run's tensors.
struct StoredStage {
    /// In bytes. The gradients are 0 unless the run lists them.
    RoleAmounts states;
    /// The same without optimizer sharding.
    RoleAmounts unsharded;
    /// The weights that the device computes with.
    double denseParameters = 0;
    double expertParameters = 0;
    /// Whether the optimizer shards any weight.
    bool isSharded = false;
};

/// A run's own tensors, as it stores them and as it would with other degrees. It groups the tensors that are cut
/// alike, so that trying degrees needs no layout.
class StoredStates {
public:
    /// For each stage, how many tensors of each group it has.
    using Counts = std::vector<std::vector<double>>;

    explicit StoredStates(std::shared_ptr<const ShardedModel> run);

    const std::vector<StoredStage>& own() const { return m_own; }
    /// The bytes of the whole model.
    const RoleAmounts& whole() const { return m_whole; }

    // These throw InputError for degrees that the run cannot have.
    Job jobWith(const AskedDegrees& asked) const;
    /// It depends only on the job's pipeline.
    Counts countsFor(const Job& job) const;
    /// It lists no gradients.
    std::vector<StoredStage> storedBy(const Job& job, std::optional<Index> askedShards, const Counts& counts) const;

private:
    struct Group {
        RuledTensor tensor;
        Role role = Role::Weight;
        double bytes = 0;
        /// 0 unless it is a weight.
        double elements = 0;
        bool inExperts = false;

        auto operator<=>(const Group&) const = default;
    };
    /// Tensors that every job puts into the same stages.
    struct Place {
        std::optional<Weight> weight;
        std::vector<std::size_t> groups;
    };

    void countOwn(const MemoryUse& use);

    std::shared_ptr<const ShardedModel> m_run;
    Job m_job;
    std::vector<StoredStage> m_own;
    RoleAmounts m_whole;
    std::vector<Group> m_groups;
    std::vector<Place> m_places;
    /// It has one parameter of each place.
    ShardedModel m_samples;
};

} // namespace shardscope
