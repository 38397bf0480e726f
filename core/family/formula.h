#pragma once

#include "core/family/settings.h"

namespace shardscope {

/// A length, as a sum of products of settings and numbers, such as Heads * (NopeSize + RopeSize). The default is 1.
struct Formula {
    struct Factor {
        /// If there is none, the factor is the number.
        std::optional<Setting> setting;
        Index number = 1;
        /// It divides what comes before it, and the result is rounded down.
        bool divides = false;
    };

    std::vector<std::vector<Factor>> terms{{}};

    Formula() = default;
    Formula(Setting setting)
        : terms{{{setting}}}
    {
    }

    /// None if a setting is unknown, or a divisor is 0. Throws InputError on overflow.
    std::optional<Index> valueFor(const Settings& settings) const;
    std::set<Setting> unknownsIn(const Settings& settings) const;
    std::set<Setting> settings() const { return unknownsIn({}); }
};

/// Reads "num_attention_heads * head_dim + 2 * hidden_size". Throws InputError.
Formula parseFormula(std::string_view text);

Formula operator+(const Formula& left, const Formula& right);
Formula operator*(const Formula& left, const Formula& right);

} // namespace shardscope
