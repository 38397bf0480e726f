#include "core/convert/destination.h"
#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/weight_file.h"
#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace shardscope {
namespace {

namespace fs = std::filesystem;

bool isTaken(const Path& path)
{
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
}

/// "out/" and "out/." both give "out".
Path folderItself(const Path& path)
{
    return path.has_relative_path() && (!path.has_filename() || path.filename() == ".") && path.has_parent_path()
               ? folderItself(path.parent_path())
               : path;
}

InputError outputExists(const Path& path, std::string message)
{
    return fileError(path, "output-exists", std::move(message),
                     "Choose a new folder. Shardscope never writes over other files.");
}

/// A part may replace what an earlier run of it wrote, and a file that is damaged.
void checkReplaceable(const Path& path, const std::function<bool()>& isOwn)
{
    std::error_code ignored;
    if (!isTaken(path))
        return;
    bool replaceable = fs::is_regular_file(path, ignored);
    try {
        replaceable = replaceable && isOwn();
    } catch (const InputError& error) {
        replaceable = error.finding.code != "file-unreadable" && error.finding.code != "file-encrypted";
    }
    if (!replaceable)
        throw outputExists(path, "exists, and is not from this conversion");
}

/// The record that earlier parts have left. Throws InputError if it is from another conversion.
std::optional<Record> earlierRecord(const Path& folder, const Record& record)
{
    if (!isTaken(folder / recordName))
        return std::nullopt;
    Record earlier = readRecord(folder / recordName);
    if (const std::string conflict = conflictBetween(earlier, record); !conflict.empty())
        throw outputExists(folder, "has files of a conversion with " + conflict);
    return earlier;
}

void requireEmpty(const Path& folder)
{
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
        const std::string name = entry.path().filename().string();
        if (!name.starts_with(".shardscope-") && name != "lost+found")
            throw outputExists(folder, fmt::format("is not empty: it has {}", name));
    }
}

/// Keeps other conversions from publishing into the folder at the same moment. Some network disks have no locks, and
/// there the moment is only short.
class FolderLock {
public:
    explicit FolderLock(const Path& folder)
        : m_descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))
    {
        while (::flock(m_descriptor, LOCK_EX) != 0 && errno == EINTR) {}
    }
    ~FolderLock() { ::close(m_descriptor); }
    FolderLock(const FolderLock&) = delete;
    FolderLock& operator=(const FolderLock&) = delete;

private:
    int m_descriptor;
};

void checkSharedFolder(const Path& folder, const Output& output, const Record& record)
{
    std::set<Path> planned;
    for (const WeightOutput& file : output.weightFiles)
        planned.insert(folder / file.name);
    std::vector<Path> folders{folder};
    if (isFolder(folder / "checkpoint"))
        std::ranges::copy(listFolder(folder / "checkpoint").folders, std::back_inserter(folders));
    std::vector<Path> weights;
    for (const Path& inner : folders)
        std::ranges::copy_if(listFolder(inner).files, std::back_inserter(weights), [](const Path& file) {
            return file.extension() == ".safetensors" || file.extension() == ".ckpt";
        });
    // A part publishes the record first, so this finds it for all the files that were listed.
    const bool recorded = earlierRecord(folder, record).has_value();
    for (const Path& file : weights) {
        if (!planned.contains(file) || !recorded)
            throw outputExists(file, "is from another checkpoint, which the parts would mix with");
    }
    for (Index number = output.share.begin; number < output.share.end; ++number) {
        const WeightOutput& file = output.weightFiles[number];
        const Path path = folder / file.name;
        checkReplaceable(path, [&] { return *WeightReader().read(path).header == file.layout->header; });
    }
    for (const SmallOutput& file : output.smallFiles) {
        const Path path = folder / file.name;
        if (output.writes(file.with))
            checkReplaceable(path, [&] {
                const FileKind kind = kindOfFile(path);
                return kind == FileKind::Empty || kind == FileKind::Unknown
                       || file.text.starts_with(InputFile(path).read(0, std::ssize(file.text) + 1));
            });
    }
}

/// Makes the folders between `root`, which must exist, and the file. Returns them all, with `root`.
std::vector<Path> makeFoldersFor(const Path& root, const Path& name, const Path& shown)
{
    std::vector<Path> folders{root};
    for (const Path& part : name.parent_path()) {
        folders.push_back(folders.back() / part);
        if (::mkdir(folders.back().c_str(), 0777) != 0 && errno != EEXIST)
            throw unwritable(shown);
    }
    return folders;
}

} // namespace

void checkDestination(const ConvertOptions& options, const Output& output, const Record& record,
                      std::span<const Path> inputFolders)
{
    const Path folder = folderItself(options.folder);
    for (const Path& input : inputFolders) {
        if (liesIn(folder, input))
            throw fileError(folder, "output-is-input",
                            fmt::format("lies in the input {}, and inputs are never changed", input.string()),
                            "Choose a folder outside it.");
    }
    if (!isTaken(folder))
        return;
    if (!isFolder(folder))
        throw outputExists(folder, "exists, and is not a folder");
    if (options.part)
        checkSharedFolder(folder, output, record);
    else
        requireEmpty(folder);
}

void checkFreeSpace(const Path& folder, Total bytes, Index files)
{
    std::error_code error;
    Path existing = fs::absolute(folder, error);
    while (!isTaken(existing) && existing.has_relative_path())
        existing = existing.parent_path();
    const fs::space_info space = fs::space(existing, error);
    // Each file and its folder may take a block more. Some network disks report no size at all.
    const Total needed = bytes + Total{files} * 8192;
    if (!error && space.capacity > 0 && needed > space.available)
        throw fileError(
            folder, "disk-full",
            fmt::format("needs {}, but its disk has only {} free", bytesText(needed), bytesText(space.available)),
            "Make room, or write to another disk. --weights-only and --dtype bf16 make the output smaller.");
}

ScratchFolder::ScratchFolder(const ConvertOptions& options)
    : m_folder(folderItself(options.folder))
    , m_atOnce(!options.part && !isTaken(m_folder))
    , m_replaces(options.part.has_value())
    , m_scratch(scratchNameIn(m_atOnce ? m_folder.parent_path() : m_folder))
{
    std::error_code ignored;
    fs::create_directories(path().parent_path(), ignored);
    if (::mkdir(path().c_str(), 0777) != 0)
        throw unwritable(m_folder);
}

OutputFile ScratchFolder::create(const Path& name)
{
    makeFoldersFor(path(), name, m_folder / name);
    m_names.push_back(name);
    return {path() / name, OutputFile::New, m_folder / name};
}

void ScratchFolder::publish(Record record)
{
    std::optional<FolderLock> lock;
    if (!m_atOnce)
        lock.emplace(m_folder);
    if (const std::optional<Record> earlier = m_replaces ? earlierRecord(m_folder, record) : std::nullopt)
        mergeRecord(record, *earlier);
    const OutputFile file = create(recordName);
    file.write(0, recordText(record));
    file.flush();
    std::ranges::rotate(m_names, std::prev(m_names.end()));
    if (m_atOnce)
        renameFolder();
    else
        renameFiles();
}

void ScratchFolder::renameFolder()
{
    std::set<Path> changed;
    for (const Path& name : m_names)
        std::ranges::copy(makeFoldersFor(path(), name, m_folder / name), std::inserter(changed, changed.end()));
    std::ranges::for_each(changed, flushFolder);
    // Renaming a folder fails if another one of that name has any files.
    if (::rename(path().c_str(), m_folder.c_str()) != 0)
        throw errno == ENOTEMPTY || errno == EEXIST
            ? outputExists(m_folder, "was made by another program during the conversion")
            : unwritable(m_folder);
    try {
        flushFolder(m_folder.parent_path());
    } catch (const InputError&) {
        std::error_code ignored;
        fs::rename(m_folder, path(), ignored);
        throw;
    }
}

void ScratchFolder::renameFiles()
{
    if (!m_replaces)
        requireEmpty(m_folder);
    std::set<Path> changed;
    std::vector<Path> published;
    try {
        for (const Path& name : m_names) {
            const Path final = m_folder / name;
            std::ranges::copy(makeFoldersFor(m_folder, name, final), std::inserter(changed, changed.end()));
            if (!m_replaces && isTaken(final))
                throw outputExists(final, "was made by another program during the conversion");
            if (::rename((path() / name).c_str(), final.c_str()) != 0)
                throw unwritable(final);
            published.push_back(final);
        }
        std::ranges::for_each(changed, flushFolder);
        flushFolder(m_folder.parent_path());
    } catch (const InputError&) {
        if (m_replaces)
            throw;
        // Only folders that are then empty can be removed.
        changed.erase(m_folder);
        published.insert(published.end(), changed.rbegin(), changed.rend());
        std::error_code ignored;
        for (const Path& made : published)
            fs::remove(made, ignored);
        throw;
    }
}

} // namespace shardscope
