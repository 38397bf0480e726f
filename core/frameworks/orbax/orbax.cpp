#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/ocdbt.h"
#include "core/formats/weight_header.h"
#include "core/formats/zstd_frame.h"
#include "core/frameworks/orbax/readers.h"
#include "core/frameworks/orbax/shardings.h"
#include "core/frameworks/orbax/zarr.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace shardscope::orbax {
namespace {

constexpr Index mostMetadataBytes = Index{1} << 28;
/// A chunk that lies within a node is small before it is unpacked, but may be large afterwards.
constexpr Index mostInlinedBytes = Index{1} << 25;

Shape gridOf(const Shape& shape, const Shape& chunk)
{
    Shape grid(shape.size());
    std::ranges::transform(shape, chunk, grid.begin(), [](Index length, Index each) { return ceilDiv(length, each); });
    return grid;
}

class OrbaxReader {
public:
    OrbaxReader(BlockCheckpoint& checkpoint, const Progress& progress)
        : m_checkpoint(checkpoint)
        , m_progress(progress)
    {
    }

    void read()
    {
        m_checkpoint.index = m_checkpoint.path / "_METADATA";
        const Json metadata = readSmallFile(m_checkpoint.index);
        if (const Path manifest = m_checkpoint.path / "manifest.ocdbt"; stampOf(manifest) != FileStamp()) {
            m_tree = readOcdbt(m_checkpoint.path, m_progress);
            m_checkpoint.stamps[manifest] = stampOf(manifest);
        }
        namingFile(m_checkpoint.index, [&] {
            const Json& entries = jsonObject(jsonMember(metadata, "tree_metadata", "the file"), "tree_metadata");
            for (const Json& entry : entries) {
                m_progress.report("Reading headers", static_cast<double>(m_checkpoint.tensors.size()),
                                  static_cast<double>(entries.size()));
                addEntry(entry);
            }
        });
        const Path shardings = m_checkpoint.path / "_sharding";
        try {
            if (stampOf(shardings) != FileStamp())
                namingFile(shardings, [&] { takeShardings(m_checkpoint, readSmallFile(shardings)); });
        } catch (InputError& error) {
            error.finding.severity = Severity::Warning;
            error.finding.message += ". So the layouts are unknown";
            m_checkpoint.findings.add(error.finding);
        }
    }

private:
    Json readSmallFile(const Path& path)
    {
        m_checkpoint.stamps[path] = stampOf(path);
        return namingFile(path, [&] { return parseJson(InputFile(path).readAll(mostMetadataBytes)); });
    }

    /// Without OCDBT, each key is a file.
    std::optional<StoredValue> valueOf(const std::string& key) const
    {
        if (m_tree) {
            const auto found = m_tree->find(key);
            return found == m_tree->end() ? std::nullopt : std::optional(found->second);
        }
        const FileStamp stamp = stampOf(m_checkpoint.path / key);
        return stamp == FileStamp() ? std::nullopt
                                    : std::optional(StoredValue{m_checkpoint.path / key, {0, stamp.size}});
    }

    /// -1 if the value's file is missing or too short. That is reported once.
    std::int32_t placeOf(const StoredValue& value)
    {
        const auto [known, isNew] = m_places.try_emplace(value.file, -1);
        if (isNew)
            m_checkpoint.tryReading(value.file, [&, &place = known->second] {
                place = m_checkpoint.addFile(InputFile(value.file).path());
            });
        const Path top = m_checkpoint.path / *value.file.lexically_relative(m_checkpoint.path).begin();
        m_checkpoint.stamps.emplace(top, FileStamp());
        if (known->second < 0 || value.inlined || value.bytes.end <= m_checkpoint.stamps[value.file].size)
            return known->second;
        if (std::ranges::count(m_checkpoint.unreadable, value.file) == 0)
            m_checkpoint.addUnreadable(fileError(value.file, "file-truncated",
                                                 fmt::format("has {}, but the index places data up to byte {}",
                                                             countText(m_checkpoint.stamps[value.file].size, "byte"),
                                                             numberText(value.bytes.end)))
                                           .finding);
        return -1;
    }

    static std::string bytesOf(const StoredValue& value, Range part)
    {
        return value.inlined ? value.inlined->substr(part.begin, part.length())
                             : InputFile(value.file).read(value.bytes.begin + part.begin, part.length());
    }

    void addEntry(const Json& entry)
    {
        std::vector<std::string> keys;
        for (const Json& key : jsonList(jsonMember(entry, "key_metadata", "an entry"), "key_metadata"))
            keys.push_back(jsonString(jsonMember(key, "key", "a key"), "key"));
        const std::string name = fmt::format("{}", fmt::join(keys, "."));
        const Json& about = jsonObject(jsonMember(entry, "value_metadata", "an entry"), "value_metadata");
        if (about.value("skip_deserialize", Json()) == true || about.value("value_type", Json()) == "string")
            return m_checkpoint.otherEntries.push_back(name.substr(0, limits::nameBytes));
        if (!m_tree && (name.empty() || Path(name).is_absolute() || std::ranges::count(Path(name), Path("..")) > 0))
            throw damagedFile(fmt::format("names the array {:.200}, which is outside its folder", name));
        std::optional<StoredValue> described = valueOf(name + "/.zarray");
        described = described ? described : valueOf(name + "/zarr.json");
        if (!described || (m_tree && !described->inlined && placeOf(*described) < 0))
            return m_checkpoint.findings.add(
                {.code = "weight-missing",
                 .file = m_checkpoint.path.string(),
                 .message = "lacks arrays that its _METADATA lists",
                 .remedy = "Restore the missing files, or go back to an earlier checkpoint."},
                name);
        const ZarrArray array =
            zarrArrayOf(parseJson(bytesOf(*described, {0, std::min(described->bytes.length(), mostMetadataBytes)})));
        SavedTensor& tensor = m_checkpoint.addTensor(name, array.dtype, array.shape);
        const Shape grid = gridOf(array.shape, array.chunk);
        const Shape finest = gridOf(array.shape, array.inner.value_or(array.chunk));
        if (std::ranges::count(grid, 0) > 0)
            return;
        if (checkedProduct(finest) > limits::entries)
            throw InputError("limit-exceeded",
                             fmt::format("has an array of more than {} chunks", numberText(limits::entries)));
        for (Index number = 0; number < checkedProduct(grid); ++number) {
            const Shape position = elementNumbered(number, grid);
            Shape origin(grid.size());
            std::ranges::transform(position, array.chunk, origin.begin(), std::multiplies());
            addValue(tensor, array, origin, valueOf(name + '/' + array.keyOf(position)));
        }
    }

    /// A value of zarr 3 ends with an offset and a length for each inner chunk, and a CRC-32C of those.
    void addValue(SavedTensor& tensor, const ZarrArray& array, const Shape& origin,
                  const std::optional<StoredValue>& value)
    {
        const bool readable = value && placeOf(*value) >= 0;
        if (!readable || !array.inner)
            return addChunk(tensor, array, origin, array.chunk, readable ? &*value : nullptr,
                            {0, readable ? value->bytes.length() : 0});
        const Shape grid = gridOf(array.chunk, *array.inner);
        const Index count = checkedProduct(grid);
        const Index length = value->bytes.length();
        const std::string index = length - 4 >= 16 * count && count <= limits::entries
                                      ? bytesOf(*value, {length - 16 * count - 4, length})
                                      : "";
        std::uint32_t recorded = 0;
        if (!index.empty())
            std::memcpy(&recorded, &index[index.size() - 4], 4);
        if (index.empty() || recorded != crc32c(std::string_view(index).substr(0, index.size() - 4)))
            return damage(tensor, *value, "has a damaged list of the chunks");
        for (Index number = 0; number < count; ++number) {
            std::array<Index, 2> place{};
            std::memcpy(place.data(), &index[16 * number], 16);
            Shape own = elementNumbered(number, grid);
            for (std::size_t dim = 0; dim < own.size(); ++dim)
                own[dim] = origin[dim] + own[dim] * (*array.inner)[dim];
            const bool isStored = place[0] >= 0 && place[1] >= 0 && place[0] <= length - place[1];
            addChunk(tensor, array, own, *array.inner, isStored ? &*value : nullptr,
                     isStored ? Range{place[0], place[0] + place[1]} : Range());
        }
    }

    static void damage(SavedTensor& tensor, const StoredValue& value, std::string_view what)
    {
        tensor.error = Finding{.code = "file-damaged",
                               .message = fmt::format("{} {} of the tensor", shortPath(value.file), what),
                               .remedy = "Copy the file again, or go back to an earlier checkpoint."};
    }

    /// `value` is null for a chunk that is lost. `part` is the chunk's place within the value.
    void addChunk(SavedTensor& tensor, const ZarrArray& array, const Shape& origin, const Shape& full,
                  const StoredValue* value, Range part)
    {
        SavedSlice slice{.offsets = origin, .sizes = full, .file = value ? m_places[value->file] : -1};
        for (std::size_t dim = 0; dim < full.size(); ++dim)
            slice.sizes[dim] = std::clamp<Index>(array.shape[dim] - origin[dim], 0, full[dim]);
        if (slice.isEmpty())
            return;
        for (std::size_t dim = 0; dim < full.size() && slice.sizes != full; ++dim)
            slice.strides.push_back(checkedProduct(std::span(full).subspan(dim + 1)));
        const Index bytes = checkedProduct(full) * array.dtype.bytes;
        if (value && value->inlined) {
            m_inlinedBytes += bytes;
            if (bytes > mostInlinedBytes || m_inlinedBytes > 64 * mostInlinedBytes)
                throw InputError("limit-exceeded", fmt::format("has more than {} of values within its index",
                                                               bytesText(Total{64} * mostInlinedBytes)));
            const std::string stored = bytesOf(*value, part);
            slice.inlined = std::make_shared<const std::string>(array.compressed ? unpackZstd(stored, bytes) : stored);
            slice.bytes = {0, std::ssize(*slice.inlined)};
        } else if (value) {
            slice.bytes = {value->bytes.begin + part.begin, value->bytes.begin + part.end};
            slice.packing = array.compressed ? SavedSlice::Packing::ZstdValues : SavedSlice::Packing::Values;
        }
        if (value && slice.packing == SavedSlice::Packing::Values && slice.bytes.length() != bytes)
            damage(tensor, *value,
                   fmt::format("has {} instead of {} for a chunk", countText(slice.bytes.length(), "byte"),
                               numberText(bytes)));
        m_checkpoint.addSlice(tensor, std::move(slice));
    }

    BlockCheckpoint& m_checkpoint;
    const Progress& m_progress;
    std::optional<ValuesByKey> m_tree;
    std::map<Path, std::int32_t> m_places;
    Index m_inlinedBytes = 0;
};

} // namespace

void readOrbax(BlockCheckpoint& checkpoint, const ReadContext& context)
{
    OrbaxReader(checkpoint, context.progress).read();
}

} // namespace shardscope::orbax
