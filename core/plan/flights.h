#pragma once

#include "core/plan/plan.h"
#include "core/plan/terms.h"

namespace shardscope {

/// What one rank sends to another in a step, if every block goes straight to its receiver.
struct Flight {
    Rank sender = 0;
    Rank receiver = 0;
    /// Parts of the tensor. Only a chunk of an all-reduce has several.
    std::vector<Region> parts;
    Terms terms;
    /// Whether the receiver adds the values to those that it has.
    bool adds = false;
    /// An all-reduce hands its finished chunks out in round 1. Everything else flies in round 0.
    int round = 0;
};

/// What `receiver` gets from these senders in a step. From all of sendersTo(), that is as much as receivedBy() counts.
/// `before` and `after` are the step's states, on any one shape.
std::vector<Flight> flightsTo(const Plan& plan, std::size_t step, const Sharding& before, const Sharding& after,
                              Rank receiver, std::span<const Rank> senders);

/// One of `count` row-major runs of a block, whose lengths differ by at most one. The longer runs come first.
std::vector<Region> chunkOf(const Region& block, Index chunk, Index count);

Index elementsIn(std::span<const Region> parts);

} // namespace shardscope
