#pragma once

#include "core/check/check.h"
#include <set>
#include <string>
#include <vector>

namespace shardscope {

/// The tensors that the user leaves out on purpose.
struct TensorFilter {
    /// As in a shell: "lm_head.*". A weight's known state and its scales are left out with it.
    std::vector<std::string> globs;
    /// Leaves out all training state.
    bool weightsOnly = false;
};

using NameSet = std::set<std::string, std::less<>>;

/// The names that a model lists, and those in its checkpoint. They point into the model.
std::set<std::string_view> tensorNamesOf(const ShardedModel& model);

/// Whether a tensor is a single number that neither model lists, such as global_step. `target` may be null.
bool isCounter(std::string_view name, const ShardedModel& source, const ShardedModel* target);

/// Whether a tensor is a single number that the source's configured family does not have, and so does not use.
bool isStrayScalar(std::string_view name, const ShardedModel& source);

/// The note that names such numbers.
Finding strayScalarNote(const ShardedModel& source);

/// Whether transformers loads the model without using this tensor, as it does an old table of rotary frequencies. For
/// the copy of a tied head, this reads the values.
bool isPassedOver(std::string_view name, const ShardedModel& source);
Finding passedOverNote(const ShardedModel& source);

/// The target merged only joins slices. So for it, the errors about the source's configuration become warnings.
void spareMerged(std::span<Finding> findings, const ShardedModel& target);

/// Takes these tensors out of the findings. A finding that was only about them goes too.
void dropTensors(std::vector<Finding>& findings, const std::function<bool(const std::string&)>& isDropped);

class Exclusions {
public:
    /// `target` may be null. A target tensor is also excluded if all its sources under the mapping are.
    Exclusions(const TensorFilter& filter, const ShardedModel& source, const ShardedModel* target,
               const TensorMapping& mapping = {});

    bool contains(std::string_view name) const { return m_names.contains(name); }
    /// Takes the excluded tensors out of the findings, and lists them as not checked.
    void applyTo(CheckResult& result) const;

private:
    void addStateOfExcluded(const std::set<std::string_view>& names, const ShardedModel& source);

    NameSet m_names;
    std::vector<std::string> m_unmatched;
};

} // namespace shardscope
