#pragma once

#include "core/model/measure.h"

#include <array>

namespace shardscope {

/// Amounts by Role.
struct RoleAmounts {
    std::array<double, 3> byRole{};

    double& operator[](Role role) { return byRole[static_cast<std::size_t>(role)]; }
    double operator[](Role role) const { return byRole[static_cast<std::size_t>(role)]; }
    double total() const { return byRole[0] + byRole[1] + byRole[2]; }
};

/// A device matrix, and how many parameters use it.
struct MeshUse {
    Shape sizes;
    Index parameters = 0;
};

/// What the devices store of parameters, optimizer state and accumulated gradients. Activations are in no file.
struct Footprint {
    Measure measure;
    /// Per stage, on the device that stores most. All store equally much unless a table is split manually.
    std::vector<RoleAmounts> perDevice;
    /// Every tensor once.
    RoleAmounts model;
    /// Summed over all devices, replicas included.
    double stored = 0;
    /// The part of `stored` that is tensors which every device of their stage holds whole.
    double storedWhole = 0;
    /// The most used first.
    std::vector<MeshUse> meshes;
};

Footprint footprintOf(const Strategy& strategy);

/// The share of the tensor on the device that holds most of it.
double largestShare(const Layout& layout);

/// The other ranks that hold the same slice of every parameter, so that their weight files can replace this rank's.
std::vector<Rank> standInsFor(const Strategy& strategy, Rank rank);

} // namespace shardscope
