#pragma once

#include "core/family/configuration.h"

namespace shardscope {

/// The settings that a YAML's job builds its model with, while they are translated for config.json.
struct JobSettings {
    const Configuration& configuration;
    const Architecture& architecture;
    std::vector<Finding> findings;

    bool trains() const { return configuration.trains(); }
    /// A job that only serves did not make its weights, so its config.json is right where the YAML is silent.
    bool usesDefaults() const { return trains() || !configuration.pretrained.is_object(); }

    /// The keys are names of one setting. Null if the job has no value for it.
    const Json* find(const std::vector<std::string_view>& keys) const;
    /// Throws InputError if the value is no number.
    double number(const std::vector<std::string_view>& keys, double usual) const;
    /// Adds the error that config.json cannot express something. `what` continues "The job …".
    void refuse(std::string_view what, std::string_view remedy = {});
};

/// YAML reads a number such as 1e-6 as text. Throws InputError, which names the key.
double configuredNumber(const Json& value, std::string_view key);

} // namespace shardscope
