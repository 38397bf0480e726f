#pragma once

#include "core/convert/companions.h"
#include "core/convert/options.h"
#include "core/pairing/source_values.h"

namespace shardscope {

struct FileSize {
    Path file;
    Index bytes = 0;
};

/// A conversion that has been checked and laid out. Nothing has been written.
struct ConvertPlan {
    std::shared_ptr<const ShardedModel> source;
    /// Without its parameters, since `output` has what is needed of them.
    std::shared_ptr<const ShardedModel> target;
    ConvertOptions options;
    /// The plan can be run only if there is no error.
    CheckResult result;
    /// The source's weight files, and the small files that describe the source and the target.
    std::vector<FileSize> reads;
    std::vector<FileSize> descriptions;
    std::vector<FileSize> writes;
    /// The source's tensors that are not written, and the target's weights that were excluded.
    std::vector<std::string> leftOut;
    /// How many tensors this conversion writes, wholly or in slices.
    Index tensors = 0;

    TensorMapping mapping;
    Output output;
    Companions companions;
    /// Every part that writes files writes this too.
    Record record;
    /// Those of `reads`.
    FileSet sourceFiles;
};

Total bytesOf(std::span<const FileSize> files);

/// Checks the data, the tensors of both sides, the folder and the free space. It reads headers, samples and counters.
/// Throws InputError if the source has no weights, or the target is of a kind that is not written.
ConvertPlan planConversion(std::shared_ptr<const ShardedModel> source, ShardedModel target, ConvertOptions options,
                           const Progress& progress = {});

struct ConvertOutcome {
    /// The plan's findings, and those of running it.
    CheckResult result;
    /// False if there is an error. The folder is then as it was before.
    bool written = false;
    bool verified = false;
    double seconds = 0;
};

/// Writes to a scratch folder, flushes, verifies, and only then renames. Throws only Cancelled, and leaves nothing
/// then.
ConvertOutcome runConversion(const ConvertPlan& plan, const Progress& progress = {});

} // namespace shardscope
