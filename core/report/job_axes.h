#pragma once

#include "core/model/sharded_model.h"

namespace shardscope {

/// One way in which the ranks of a whole job form groups.
struct JobAxis {
    /// "tp", or "ax0" where no degrees fit.
    std::string name;
    /// Over global ranks.
    SubAxis axis;
    /// When the group's ranks exchange data: "sends in every layer". Empty if that is unknown.
    std::string_view when;

    /// Ranks that differ only along the axis have the same number.
    Index groupOf(Rank rank) const { return rank / (axis.stride * axis.size) * axis.stride + rank % axis.stride; }
    Rank memberOf(Rank rank, Index coordinate) const
    {
        return rank + (coordinate - axis.coordinateAt(rank)) * axis.stride;
    }
    /// "ranks 8-15"
    std::string membersText(Rank rank) const;
    /// On how many hosts the rank's group lies.
    Index hostsOf(Rank rank, Index devicesPerHost) const;
};

/// "stays inside one host" or "crosses 4 hosts"
std::string hostsText(Index hosts);

/// "dp", unless a checkpoint's mesh has another name for that axis, such as "fsdp".
std::string dataAxisName(const ShardedModel& model);
/// The same for "tp", which JAX's users call "model".
std::string tensorAxisName(const ShardedModel& model);

/// The axes of more than one device, innermost first. ep overlaps the others, and follows tp.
std::vector<JobAxis> jobAxesOf(const ShardedModel& model);

} // namespace shardscope
