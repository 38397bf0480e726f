#pragma once

#include "core/pairing/model_pair.h"
#include "core/pairing/source_values.h"

namespace shardscope {

struct CheckResult {
    /// Errors come first. Findings that differ only in their parameters are joined into one.
    std::vector<Finding> findings;
    /// What the inputs cannot show, as sentences.
    std::vector<std::string> notChecked;
    /// The tensors that the user left out.
    std::vector<std::string> excluded;
};

/// Everything that is wrong with a model and its checkpoint, including what was found while reading.
/// Of the saved values it reads only samples.
CheckResult checkModel(const ShardedModel& model, const Progress& progress = {});

/// The part of checkModel() that matters before values are read: its errors, and doubts about the files.
std::vector<Finding> checkData(const ShardedModel& model, const Progress& progress = {});

/// checkModel() for both sides, and for the conversion. If MindSpore could be given both sides, then whatever it would
/// refuse or silently get wrong is an error.
CheckResult checkConversion(const ModelPair& pair, const Progress& progress = {});

/// What checkModel() says of the values that it has not read.
std::string unreadValuesText(const ShardedModel& model);

/// Reads the checkpoint's files whole, and reports each file whose contents do not match its recorded checksum.
/// With `only`, it reads just those files.
CheckResult checkChecksums(const ShardedModel& model, const Progress& progress = {}, const FileSet* only = nullptr);

} // namespace shardscope
