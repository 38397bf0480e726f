#pragma once

#include "core/formats/pickle.h"

#include <string>
#include <vector>

namespace shardscope::pytorch {

/// What torch.save wrote, flattened. Names have a part for each container, as in "model.layers.0.weight".
struct SavedEntries {
    /// Tensors and arrays of any kind, readable or not.
    std::vector<std::pair<std::string, PickleValue>> tensors;
    /// Values that hold no tensor, such as a learning rate or a list of numbers.
    std::vector<std::string> others;
};

/// Looks into every dictionary, list and object. Throws InputError past a limit.
SavedEntries entriesIn(PickleValue root, const std::string& name = {});

bool isDictionary(PickleValue value);

} // namespace shardscope::pytorch
