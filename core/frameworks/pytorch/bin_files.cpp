#include "core/formats/weight_index.h"
#include "core/frameworks/completeness.h"
#include "core/frameworks/pytorch/readers.h"
#include "core/frameworks/torch_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::pytorch {

void readBinFiles(BlockCheckpoint& checkpoint, const ReadContext& context)
{
    // transformers takes the single file before an index.
    std::vector<Path> files;
    for (const std::string_view pattern : {binPattern, fullFsdpPattern, binPartPattern}) {
        if (files.empty())
            std::ranges::copy_if(context.files, std::back_inserter(files),
                                 [&](const Path& file) { return numbersInName(file, pattern).has_value(); });
    }
    WeightIndex index;
    const Path indexFile = checkpoint.path / binIndexName;
    if ((files.empty() || numbersInName(files.front(), binPartPattern)) && stampOf(indexFile) != FileStamp()) {
        index = readNameMap(indexFile);
        checkpoint.index = indexFile;
        checkpoint.stamps[indexFile] = stampOf(indexFile);
        files.clear();
        for (const auto& [name, rank] : index.files)
            files.push_back(checkpoint.path / name);
    } else if (const std::optional<Finding> gap = missingNumberedFiles(checkpoint.path, files)) {
        checkpoint.findings.add(*gap);
    }

    for (const Path& path : context.progress.over("Reading headers", files)) {
        checkpoint.tryReading(path, [&] {
            SavedFile file(path);
            const NamedTensors tensors = file.tensorsIn(file.root(), checkpoint.otherEntries);
            for (const std::int32_t place = file.addTo(checkpoint); const auto& [name, saved] : tensors) {
                SavedTensor& tensor = checkpoint.addTensor(name, saved.dtype, saved.shape);
                if (!tensor.slices.empty())
                    tensor.error = Finding{.code = "tensor-duplicate",
                                           .message = "two files both hold the tensor",
                                           .remedy = "Check that all files are from one save."};
                checkpoint.addSlice(tensor, sliceOf(saved, place));
            }
        });
    }
    for (const auto& [name, file] : index.tensors) {
        if (!checkpoint.tensors.contains(name)
            && std::ranges::count(checkpoint.unreadable, checkpoint.path / file) == 0)
            checkpoint.findings.add({.code = "weight-missing",
                                     .file = (checkpoint.path / file).string(),
                                     .message = "lacks tensors that the index places in it",
                                     .remedy = "Check that the index and the files are from one save."},
                                    name);
    }
}

} // namespace shardscope::pytorch
