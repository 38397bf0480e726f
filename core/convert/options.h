#pragma once

#include "core/check/adapter.h"
#include "core/check/exclusions.h"
#include "core/convert/output.h"

namespace shardscope {

/// What the user asks of a conversion, besides its source and its target.
struct ConvertOptions {
    Path folder;
    Container container = Container::Safetensors;
    /// The type that floating-point weights are cast to.
    std::optional<DType> dtype;
    TensorFilter filter;
    AskedAdapter adapter;
    /// None for a conversion that writes everything at once.
    std::optional<OutputPart> part;
    bool verifies = true;
    /// The errors that the user lets pass.
    CodeSet allowed;
    /// How much is written before it is read back. Its source should still be in the page cache by then.
    Index waveBytes = 128 << 20;
};

} // namespace shardscope
