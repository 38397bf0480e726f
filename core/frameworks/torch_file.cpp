#include "core/frameworks/torch_file.h"

#include "core/formats/weight_header.h"
#include "core/frameworks/torch_entries.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::pytorch {
namespace {

/// Before PyTorch 1.6, a file was pickles end to end.
const InputFile& unlessOldFormat(InputFile& file)
{
    if (file.read(0, 4) == "\x80\x02\x8a\x0a")
        throw InputError("format-unsupported", "has the format of PyTorch before 1.6, which is not read",
                         "Load it with PyTorch, and save it again.");
    return file;
}

} // namespace

Fields::Fields(std::optional<PickleValue> value)
{
    if (value && value->kind() == PickleValue::Kind::Object && !isDictionary(*value))
        value = value->state();
    if (!value || !isDictionary(*value))
        return;
    if (value->size() > 2 * limits::entries)
        throw InputError("limit-exceeded", fmt::format("has a dictionary of more than {} entries", limits::entries));
    for (Index at = 0; at + 1 < value->size(); at += 2) {
        if (const PickleValue key = (*value)[at]; key.kind() == PickleValue::Kind::Text)
            all.emplace_back(key.text().substr(0, limits::nameBytes + 1), (*value)[at + 1]);
    }
}

std::optional<PickleValue> Fields::find(std::string_view key) const
{
    const auto found = std::ranges::find(all, key, [](const auto& field) { return field.first; });
    return found == all.end() || found->second.kind() == PickleValue::Kind::Other ? std::nullopt
                                                                                  : std::optional(found->second);
}

PickleValue Fields::at(std::string_view key) const
{
    if (const std::optional<PickleValue> value = find(key))
        return *value;
    throw InputError("file-wrong-kind", fmt::format("has no entry {}", key),
                     "Check that the trainer wrote this file under this name.");
}

Index Fields::numberOr(std::string_view key, Index usual) const
{
    const std::optional<PickleValue> value = find(key);
    return value && value->kind() == PickleValue::Kind::Integer ? value->integer() : usual;
}

SavedFile::SavedFile(const Path& path)
    : m_file(path)
    , m_archive(unlessOldFormat(m_file), {0, m_file.size()}, false)
    , m_pickle(m_archive.pickled())
{
}

ArchivedTensor SavedFile::tensorOf(PickleValue value, std::string_view name)
{
    if (std::optional<ArchivedTensor> tensor = m_archive.tensorOf(value))
        return std::move(*tensor);
    throw InputError("format-unsupported", fmt::format("holds {:.200} in a form that is not read", name),
                     "Save it as a plain tensor.");
}

NamedTensors SavedFile::tensorsIn(std::optional<PickleValue> dictionary, std::vector<std::string>& others)
{
    NamedTensors tensors;
    SavedEntries entries = dictionary ? entriesIn(*dictionary) : SavedEntries();
    for (auto& [name, value] : entries.tensors) {
        ArchivedTensor tensor = tensorOf(value, name);
        tensors.emplace_back(std::move(name), std::move(tensor));
    }
    std::ranges::move(entries.others, std::back_inserter(others));
    return tensors;
}

std::optional<double> SavedFile::numberIn(std::optional<PickleValue> value)
{
    if (value && value->kind() == PickleValue::Kind::Integer)
        return static_cast<double>(value->integer());
    const std::optional<ArchivedTensor> tensor = value ? m_archive.tensorOf(*value) : std::nullopt;
    if (!tensor || torchElements(tensor->shape) != 1)
        return std::nullopt;
    return elementValue(tensor->dtype, m_archive.bytesAt(tensor->bytes).data());
}

std::int32_t SavedFile::addTo(BlockCheckpoint& checkpoint) const
{
    const std::int32_t place = checkpoint.addFile(m_file.path());
    checkpoint.stamps[m_file.path()] = m_file.stamp();
    checkpoint.archives[place].push_back({{0, m_file.size()}});
    return place;
}

SavedSlice sliceOf(const ArchivedTensor& saved, std::int32_t file, Rank rank)
{
    return {.offsets = Shape(saved.shape.size()),
            .sizes = saved.shape,
            .file = file,
            .rank = static_cast<std::int32_t>(rank),
            .bytes = saved.bytes,
            .strides = saved.strides};
}

} // namespace shardscope::pytorch
