#include "core/check/check.h"
#include "core/checkpoint/reading.h"
#include "core/frameworks/frameworks.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A rank's zip of DTensors if it begins like a zip, and otherwise a .metadata. What opens must be checked, and its
/// values must be read within their bounds.
void readInput(std::string_view bytes)
{
    const Path file = fileWith(bytes, bytes.starts_with("PK") ? "model_world_size_4_rank_1.pt" : ".metadata");
    std::filesystem::remove(file.parent_path()
                            / (bytes.starts_with("PK") ? ".metadata" : "model_world_size_4_rank_1.pt"));
    const ShardedModel model = openModel({file});
    checkModel(model);
    OpenFiles files;
    for (const Parameter& parameter : model.parameters) {
        const StoredTensor tensor{model.checkpoint.get(), parameter.name, *parameter.tensor.dtype};
        for (const StoredSlice& slice : model.checkpoint->listedSlices(parameter.name)) {
            if (slice.file == nullptr || elementsIn(slice.region) > 1 << 16)
                continue;
            std::string values(elementsIn(slice.region) * tensor.dtype.bytes, '\0');
            readSlice(tensor, slice, slice.region, values, files);
        }
    }
    checkChecksums(model);
}

} // namespace shardscope::fuzz
