#pragma once

#include "core/layout/layout.h"

namespace shardscope {

/// The layouts of a job, made from those that one of its ranks sees.
struct JobLayouts {
    /// In the order in which they were given. Each is on all of `ranks`, which are numbered from 0 there.
    std::vector<Layout> layouts;
    /// The job's own numbers of those ranks, ascending.
    std::vector<Rank> ranks;
};

/// A rank of PyTorch knows each tensor only on a part of the job's mesh, such as its own tp group. The other groups
/// hold copies. An axis of `job` that no tensor uses may separate pipeline stages instead, so the ranks along it are
/// left out unless its name says that it divides the batch. Throws InputError.
JobLayouts spreadOver(const Mesh& job, std::span<const Layout> seen);

} // namespace shardscope
