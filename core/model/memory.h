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

    /// The most used first.
    std::vector<MeshUse> meshes;

    double fullest() const;
};

/// What one rank stores, which differs from its stage's fullest device only where a table is split manually.
RoleAmounts storedOn(const Strategy& strategy, const Measure& measure, Rank rank);

/// Tensors that are stored more than once and whose names differ only in their numbers, with their copies.
struct Redundancy {
    /// "layers.*.norm.weight"
    std::string pattern;
    std::string example;
    /// Of each slice of the example.
    Index replicas = 1;
    /// What all devices store beyond one copy.
    double amount = 0;
};

/// The `most` largest, the largest first.
std::vector<Redundancy> redundancyOf(const Strategy& strategy, const Measure& measure, std::size_t most);

Footprint footprintOf(const Strategy& strategy, std::optional<DType> assumed = {});

/// The share of the tensor on the device that holds most of it.
double largestShare(const Layout& layout);

/// The other ranks that hold the same slice of every parameter, so that their weight files can replace this rank's.
std::vector<Rank> standInsFor(const Strategy& strategy, Rank rank);

} // namespace shardscope
