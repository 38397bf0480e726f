#pragma once

#include "core/formats/weight_header.h"

namespace shardscope {

enum class Container { Safetensors, Ckpt };

/// ".safetensors" or ".ckpt"
std::string_view suffixOf(Container container);

/// Bytes at a fixed place in a file.
struct Frame {
    Index offset = 0;
    std::string bytes;
};

/// Where everything goes in a weight file. With it, the values can be written in any order.
struct WeightFileLayout {
    /// What a reader will find.
    WeightHeader header;
    /// All bytes that are not values.
    std::vector<Frame> frames;
    Index size = 0;

    /// The file must have the tensor.
    const TensorRecord& recordOf(std::string_view name) const;
};

/// Whether the container has a name for the type.
bool canHold(Container container, DType dtype);

struct TensorToWrite {
    std::string_view name;
    /// The container must be able to hold it.
    DType dtype;
    Shape shape;
};

/// `maker` is the "format" in the metadata of safetensors: "ms" or "pt". Throws InputError if the header would be too
/// large.
WeightFileLayout layOutWeightFile(Container container, std::vector<TensorToWrite> tensors, std::string_view maker);

} // namespace shardscope
