#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/torch_archive.h"
#include "core/formats/weight_file.h"
#include "core/frameworks/pytorch/placements.h"
#include "core/frameworks/pytorch/readers.h"
#include "core/frameworks/torch_entries.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

namespace shardscope::pytorch {
namespace {

/// Reads .metadata, or the metadata of one rank after another.
class DcpReader {
public:
    DcpReader(BlockCheckpoint& checkpoint, Path folder, const Progress& progress)
        : m_checkpoint(checkpoint)
        , m_folder(std::move(folder))
        , m_progress(progress)
    {
    }

    void read(const InputFile& file)
    {
        m_progress.report("Reading the metadata", 0, 1);
        const Pickle pickle(file.readAll(limits::pickleBytes));
        m_listed.clear();
        const PickleValue entries = pickle.root().at("state_dict_metadata");
        for (Index at = 0; at + 1 < entries.size(); at += 2) {
            m_progress.step("Reading the metadata", at, at, 2 * entries.size());
            addEntry(entries[at].text(), entries[at + 1]);
        }
        const PickleValue places = pickle.root().at("storage_data");
        for (Index at = 0; at + 1 < places.size(); at += 2) {
            m_progress.step("Reading the metadata", at, places.size() + at, 2 * places.size());
            addPlace(places[at], places[at + 1]);
        }
    }

    /// PyTorch pickles a tuple or an object whole, with any tensors in it.
    void readPickledEntries()
    {
        for (const PickledEntry& entry : m_progress.over("Reading other entries", m_pickled)) {
            const Path& path = m_checkpoint.files[entry.slice.file];
            try {
                namingFile(path, [&] { addTensorsIn(entry, InputFile(path)); });
            } catch (const InputError& error) {
                m_checkpoint.findings.add(error.finding, entry.name);
            }
        }
    }

    void reportFiles()
    {
        for (const auto& [name, file] : m_files) {
            const Path path = m_folder / name;
            if (file.place >= 0 && !file.safetensors && file.end > file.size)
                m_checkpoint.addUnreadable(fileError(path, "file-truncated",
                                                     fmt::format("has {}, but the metadata places data up to byte {}",
                                                                 countText(file.size, "byte"), numberText(file.end)))
                                               .finding);
        }
    }

private:
    struct DataFile {
        std::int32_t place = -1;
        std::int32_t rank = -1;
        Index size = 0;
        /// The last byte that the metadata refers to.
        Index end = 0;
        std::shared_ptr<const WeightHeader> safetensors;
    };

    /// A tensor, and where the slices of the metadata in hand begin. Those are sorted by their offsets.
    struct Listed {
        const std::string* name = nullptr;
        SavedTensor* tensor = nullptr;
        Index first = 0;
    };

    struct PickledEntry {
        std::string name;
        SavedSlice slice;
    };

    void addTensorsIn(const PickledEntry& entry, const InputFile& file)
    {
        const bool packed = entry.slice.packing == SavedSlice::Packing::ZstdArchive;
        TorchArchive archive(file, entry.slice.bytes, packed);
        const Pickle pickle(archive.pickled());
        SavedEntries inner = entriesIn(pickle.root(), entry.name);
        for (const auto& [name, value] : inner.tensors) {
            const std::optional<ArchivedTensor> plain =
                archive.tensorOf(value.name().starts_with("_rebuild_parameter") ? value.arguments()[0] : value);
            if (!plain || packed)
                throw InputError("format-unsupported",
                                 "holds arrays inside a pickled object, in a form that is not read",
                                 "Save them as tensors in a dictionary. If the model does not need them, leave the "
                                 "entry out with --exclude.");
            m_checkpoint.addSlice(m_checkpoint.addTensor(name, plain->dtype, plain->shape),
                                  {Shape(plain->shape.size()), plain->shape, entry.slice.file, entry.slice.rank,
                                   SavedSlice::Packing::Values, plain->bytes, plain->strides});
        }
        if (!inner.tensors.empty()) {
            std::erase(m_checkpoint.otherEntries, entry.name);
            std::ranges::move(inner.others, std::back_inserter(m_checkpoint.otherEntries));
        }
    }

    void addEntry(std::string_view name, PickleValue entry)
    {
        if (entry.name() == "BytesStorageMetadata")
            return m_checkpoint.otherEntries.push_back(std::string(name.substr(0, limits::nameBytes)));
        const PickleValue properties = entry.at("properties");
        SavedTensor& tensor = m_checkpoint.addTensor(
            name, torchType(properties.find("dtype") ? properties.at("dtype") : properties.state()[0]),
            entry.at("size").integers());
        const Index first = std::ssize(tensor.slices);
        const PickleValue chunks = entry.at("chunks");
        tensor.slices.reserve(first == 0 ? chunks.size() : 0);
        for (Index at = 0; at < chunks.size(); ++at)
            m_checkpoint.addSlice(tensor, {chunks[at].at("offsets").integers(), chunks[at].at("sizes").integers()});
        std::ranges::sort(tensor.slices | std::views::drop(first), {}, &SavedSlice::offsets);
        if (!m_listed.emplace(name, Listed{&m_checkpoint.tensors.find(name)->first, &tensor, first}).second)
            throw damagedFile(fmt::format("lists {:.200} twice", name));
    }

    DataFile& dataFile(std::string_view name)
    {
        if (const auto known = m_files.find(name); known != m_files.end())
            return known->second;
        const Path relative(name.substr(0, limits::nameBytes));
        if (relative.is_absolute() || std::ranges::count(relative, Path("..")) > 0
            || name.find('\0') != std::string_view::npos || std::ssize(name) > limits::nameBytes)
            throw damagedFile(fmt::format("names the file {:.200}, which is outside its folder", name));
        if (std::ssize(m_files) >= limits::entries)
            throw InputError("limit-exceeded", fmt::format("names more than {} files", numberText(limits::entries)));
        DataFile& file = m_files[std::string(name)];
        if (const std::optional<Shape> numbers = numbersInName(relative, dcpPattern))
            file.rank = static_cast<std::int32_t>(numbers->front());
        m_checkpoint.devices = std::max<Index>(m_checkpoint.devices, file.rank + 1);
        const Path path = m_folder / relative;
        if (stampOf(path) == FileStamp()) {
            m_checkpoint.addUnreadable(
                fileError(path, "rank-file-missing", "is missing, but the metadata places data in it").finding);
            return file;
        }
        try {
            file.size = InputFile(path).size();
            if (kindOfFile(path) == FileKind::Safetensors)
                file.safetensors = m_weights.read(path).header;
            file.place = m_checkpoint.addFile(path);
        } catch (const InputError& error) {
            m_checkpoint.addUnreadable(error.finding);
        }
        return file;
    }

    static bool isPacked(PickleValue info)
    {
        const std::optional<PickleValue> transforms = info.find("transform_descriptors");
        if (!transforms || transforms->kind() != PickleValue::Kind::Sequence || transforms->size() == 0)
            return false;
        if (transforms->size() > 1 || (*transforms)[0].text() != "stream.zstd/1")
            throw InputError("format-unsupported",
                             fmt::format("was saved through the extension {:.80}, which is not supported",
                                         (*transforms)[transforms->size() - 1].text()),
                             "Save it with no extension, or with ZStandard alone.");
        return true;
    }

    void addPlace(PickleValue key, PickleValue info)
    {
        DataFile& file = dataFile(info.at("relative_path").text());
        const Index offset = info.at("offset").integer();
        const Index length = info.at("length").integer();
        if (offset < 0 || length < 0 || offset > Index{1} << 60 || length > Index{1} << 60)
            throw damagedFile(fmt::format("places {} bytes at byte {}", length, offset));
        file.end = std::max(file.end, offset + length);
        const bool readable = file.place >= 0 && (file.safetensors || offset + length <= file.size);
        const bool packed = isPacked(info);
        const std::string_view fullName = key.at("fqn").text().substr(0, limits::nameBytes);
        const auto listed = m_listed.find(fullName);
        const auto packing = packed ? SavedSlice::Packing::ZstdArchive : SavedSlice::Packing::Archive;
        // Megatron marks its own objects, such as the states of random generators, as shards.
        const bool mayHoldWeights = !isKnownState(fullName) && fullName.find("/shard_") == std::string_view::npos;
        if (listed == m_listed.end() && readable && !file.safetensors && mayHoldWeights)
            m_pickled.push_back(
                {std::string(fullName),
                 {.file = file.place, .rank = file.rank, .packing = packing, .bytes = {offset, offset + length}}});
        if (readable && !file.safetensors)
            m_checkpoint.archives[file.place].push_back(
                {{offset, offset + length}, packed, listed == m_listed.end() ? nullptr : listed->second.name});
        if (listed == m_listed.end())
            return;
        const auto [name, tensor, first] = listed->second;
        const Shape offsets = key.at("offset").integers();
        // An empty slice can have the offsets of its neighbour. No writer has more than a few alike.
        const auto own = std::span(tensor->slices).subspan(first);
        for (SavedSlice& slice :
             std::ranges::equal_range(own, offsets, {}, &SavedSlice::offsets) | std::views::take(64)) {
            slice.rank = file.rank;
            slice.file = readable ? file.place : -1;
            slice.bytes = {offset, offset + length};
            slice.packing = packing;
            if (readable && file.safetensors)
                placeInSafetensors(*name, *tensor, slice, *file.safetensors);
        }
    }

    /// There the metadata's offset does not locate the values.
    void placeInSafetensors(const std::string& name, SavedTensor& tensor, SavedSlice& slice, const WeightHeader& header)
    {
        const auto record = std::ranges::lower_bound(header.tensors, name, {}, &TensorRecord::name);
        slice.packing = SavedSlice::Packing::Values;
        if (record != header.tensors.end() && record->name == name && record->shape() == slice.sizes
            && record->kind->dtype == tensor.dtype)
            slice.bytes = record->extents.front();
        else
            tensor.error =
                Finding{.code = "slice-shape-wrong",
                        .message = fmt::format("{} has no slice {}{} of the tensor, although the metadata says so",
                                               m_checkpoint.files[slice.file].filename().string(), tensor.dtype.name,
                                               listText(slice.sizes)),
                        .remedy = "Check that all files are from one save."};
    }

    BlockCheckpoint& m_checkpoint;
    Path m_folder;
    const Progress& m_progress;
    WeightReader m_weights;
    std::map<std::string, DataFile, std::less<>> m_files;
    std::unordered_map<std::string_view, Listed> m_listed;
    std::vector<PickledEntry> m_pickled;
};

/// Without collectives every rank lists its own slices, so a lost list can take whole tensors with it.
void reportLostLists(BlockCheckpoint& checkpoint, std::span<const Path> folderFiles)
{
    std::set<Index> ranks;
    for (const Path& file : folderFiles) {
        const std::optional<Shape> numbers = numbersInName(file, dcpPattern);
        if (!numbers || !ranks.insert(numbers->front()).second)
            continue;
        const Path list = checkpoint.path / fmt::format("__{}.metadata", numbers->front());
        if (!checkpoint.stamps.contains(list))
            checkpoint.addUnreadable(
                fileError(list, "metadata-missing", "is missing, although that rank saved data").finding);
    }
}

void reportLeftOvers(BlockCheckpoint& checkpoint, std::span<const Path> folderFiles)
{
    const std::set<Path> unreadable(checkpoint.unreadable.begin(), checkpoint.unreadable.end());
    std::vector<std::string> stale;
    for (const Path& file : folderFiles) {
        const std::optional<Shape> numbers = numbersInName(file, dcpPattern);
        if (!numbers || checkpoint.stamps.contains(file) || unreadable.contains(file))
            continue;
        // A rank with nothing to write leaves an empty file.
        if (stampOf(file).size == 0)
            checkpoint.devices = std::max(checkpoint.devices, numbers->front() + 1);
        else
            stale.push_back(file.filename().string());
    }
    if (!stale.empty())
        checkpoint.findings.add(
            {.code = "files-stale",
             .severity = Severity::Note,
             .file = checkpoint.path.string(),
             .message = fmt::format("has {} that the metadata does not refer to: {}",
                                    countText(std::ssize(stale), "file"), someOf(stale)),
             .remedy = "Such files are usually left from an earlier save. PyTorch does not read them."});
}

void readLists(BlockCheckpoint& checkpoint, std::span<const Path> lists, const Progress& progress)
{
    DcpReader reader(checkpoint, lists.front().parent_path(), progress);
    for (const Path& list : lists) {
        try {
            namingFile(list, [&] { reader.read(InputFile(list)); });
        } catch (InputError& error) {
            if (error.finding.remedy.empty())
                error.finding.remedy = "Copy the file again, or go back to an earlier checkpoint.";
            throw;
        }
        checkpoint.stamps[list] = stampOf(list);
    }
    reader.readPickledEntries();
    reader.reportFiles();
}

} // namespace

void readDcp(BlockCheckpoint& checkpoint, const ReadContext& context)
{
    std::vector<Path> lists{checkpoint.path / ".metadata"};
    if (stampOf(lists.front()) == FileStamp()) {
        lists.clear();
        std::ranges::copy_if(context.files, std::back_inserter(lists),
                             [](const Path& file) { return numbersInName(file, rankMetadataPattern).has_value(); });
    }
    if (lists.empty())
        throw fileError(
            checkpoint.path, "metadata-missing",
            "has .distcp files but no .metadata, so the names and places of its tensors are lost",
            "PyTorch writes .metadata last, so the save may not have finished. The file is hidden, so a copy "
            "with * also leaves it out.");
    readLists(checkpoint, lists, context.progress);
    checkpoint.index = lists.front();
    if (const Path list = context.optimizerFolder / ".metadata"; !context.optimizerFolder.empty())
        readLists(checkpoint, {&list, 1}, context.progress);
    reportLeftOvers(checkpoint, context.files);
    if (lists.front().filename() != ".metadata")
        reportLostLists(checkpoint, context.files);
    if (checkpoint.arrangement.empty())
        inferLayouts(checkpoint, context.progress);
}

} // namespace shardscope::pytorch
