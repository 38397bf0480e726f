#pragma once

#include "core/model/finding_list.h"
#include "core/pairing/model_pair.h"

namespace shardscope {

/// What the rules of one check share.
struct CheckContext {
    const ShardedModel& source;
    /// Null without a target.
    const ModelPair* pair = nullptr;
    const Progress& progress;
    FindingList findings;
    std::vector<std::string> notChecked;

    /// The models whose entries are checked: the source, and a target that was read from files.
    std::vector<const ShardedModel*> sides() const
    {
        return pair && pair->target->origin == Origin::Files ? std::vector{&source, pair->target.get()}
                                                             : std::vector{&source};
    }
    /// Whether the check is about a conversion by MindSpore.
    bool predicts() const { return pair && pair->outcome; }
    /// The severity of something that harms only such a conversion.
    Severity errorIfConverting() const { return predicts() ? Severity::Error : Severity::Warning; }
};

/// Data rules ask whether the files are complete and consistent. They apply to every framework.
void runDataRules(CheckContext& context);

/// Adds a sentence about the files beside a checkpoint that were not read, if there are any.
/// `used` are those among them that the work has read after all.
void listUnreadFiles(const Checkpoint& checkpoint, std::vector<std::string>& notChecked,
                     std::span<const Path> used = {});

/// MindSpore rules ask what its own tools would do with its files. The source or its checkpoint must be MindSpore's.
void runMindSporeRules(CheckContext& context);

} // namespace shardscope
