#pragma once

#include "core/formats/torch_archive.h"
#include "core/frameworks/block_checkpoint.h"

namespace shardscope::pytorch {

using NamedTensors = std::vector<std::pair<std::string, ArchivedTensor>>;

/// The values of a dictionary or the attributes of an object, by those keys that are texts.
class Fields {
public:
    /// Any other value has no fields.
    explicit Fields(std::optional<PickleValue> value);

    /// None if the key is absent, or if its value is None.
    std::optional<PickleValue> find(std::string_view key) const;
    /// Throws InputError if there is none.
    PickleValue at(std::string_view key) const;
    /// A switch is 0 or 1.
    Index numberOr(std::string_view key, Index usual) const;

    /// In the file's order.
    std::vector<std::pair<std::string_view, PickleValue>> all;
};

/// One whole file of torch.save. Every failure is an InputError.
class SavedFile {
public:
    explicit SavedFile(const Path& path);

    PickleValue root() const { return m_pickle.root(); }
    TorchArchive& archive() { return m_archive; }
    /// Throws InputError unless the value is a plain tensor.
    ArchivedTensor tensorOf(PickleValue value, std::string_view name);
    /// The tensors of a state dictionary, in its order. `others` gets the names of its other entries.
    NamedTensors tensorsIn(std::optional<PickleValue> dictionary, std::vector<std::string>& others);
    /// A whole number, or the value of a tensor with one element.
    std::optional<double> numberIn(std::optional<PickleValue> value);
    /// Makes it one of the checkpoint's files, and returns its place there.
    std::int32_t addTo(BlockCheckpoint& checkpoint) const;

private:
    InputFile m_file;
    TorchArchive m_archive;
    Pickle m_pickle;
};

/// The slice that a saved tensor is, at the origin.
SavedSlice sliceOf(const ArchivedTensor& saved, std::int32_t file, Rank rank = -1);

} // namespace shardscope::pytorch
