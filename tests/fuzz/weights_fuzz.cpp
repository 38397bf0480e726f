#include "core/formats/weight_file.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A .ckpt or safetensors file. Every tensor that it lists must lie inside it, and be as long as its shape says.
void readInput(std::string_view bytes)
{
    const WeightFile weights = WeightReader().read(fileWith(bytes, "weights"));
    const InputFile file(weights.path);
    for (const TensorRecord& tensor : weights.header->tensors) {
        for (const Range& extent : tensor.extents)
            require(extent.begin >= 0 && extent.begin <= extent.end && extent.end <= file.size(), "outside the file");
        std::string values(lengthOf(tensor.extents), '\0');
        require(std::ssize(values) == checkedProduct(tensor.shape()) * tensor.type().bytes,
                "the values do not fill the shape");
        readExtents(file, tensor.extents, 0, values);
    }
}

} // namespace shardscope::fuzz
