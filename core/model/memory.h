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

/// What the devices store of parameters, optimizer state and accumulated gradients. Activations are in no file.
struct MemoryUse {
    Measure measure;
    /// For each stage, the device that stores most. Devices differ only if slices are uneven.
    std::vector<RoleAmounts> perDevice;
    /// The same without optimizer sharding.
    std::vector<RoleAmounts> tilesPerDevice;
    /// The whole model, with every tensor counted once.
    RoleAmounts model;
    /// Summed over all devices, replicas included.
    double stored = 0;

    /// The numbers in the weights, without statistics and state. None if a weight's shape is unknown.
    std::optional<Total> parameters;
    /// Those that one token passes through. None unless the model has experts, and its sizes are known.
    std::optional<Total> activeParameters;
    /// Sentences on what the amounts assume or leave out.
    std::vector<std::string> caveats;

    double fullest() const;
};

/// What one rank stores.
RoleAmounts storedOn(const ShardedModel& model, const Measure& measure, Rank rank);

MemoryUse memoryUseOf(const ShardedModel& model, std::optional<DType> assumed = {});

/// The share of the tensor that the device with most of it really holds. `layout` is one of the parameter's.
double largestShare(const ShardedModel& model, const Parameter& parameter, const Layout& layout);

/// The other ranks that hold the same slice of every parameter, so that their weight files can replace this rank's.
std::vector<Rank> standInsFor(const ShardedModel& model, Rank rank);

} // namespace shardscope
