#include "core/save/destination.h"
#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/weight_file.h"
#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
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

void checkSharedFolder(const Path& folder, const Output& output)
{
    std::set<Path> planned;
    for (const WeightOutput& file : output.weightFiles)
        planned.insert(folder / file.name);
    std::vector<Path> folders{folder};
    if (std::error_code ignored; fs::is_directory(folder / "checkpoint", ignored))
        std::ranges::copy(listFolder(folder / "checkpoint").folders, std::back_inserter(folders));
    for (const Path& inner : folders) {
        for (const Path& file : listFolder(inner).files) {
            if (!planned.contains(file) && (file.extension() == ".safetensors" || file.extension() == ".ckpt"))
                throw outputExists(file, "is from another checkpoint, which the parts would mix with");
        }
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

/// A new name is safe from a power cut only once its folder is flushed.
void flushFolder(const Path& folder)
{
    const int descriptor = ::open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ::fsync(descriptor);
    ::close(descriptor);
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

void checkDestination(const ConvertOptions& options, const Output& output, std::span<const Path> inputFolders)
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
    if (std::error_code ignored; !fs::is_directory(folder, ignored))
        throw outputExists(folder, "exists, and is not a folder");
    if (options.part)
        return checkSharedFolder(folder, output);
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
        const std::string name = entry.path().filename().string();
        if (!name.starts_with(".shardscope-") && name != "lost+found")
            throw outputExists(folder, fmt::format("is not empty: it has {}", name));
    }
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

void ScratchFolder::publish()
{
    std::set<Path> changed;
    for (const Path& name : m_names) {
        const Path final = m_folder / name;
        std::ranges::copy(makeFoldersFor(m_atOnce ? path() : m_folder, name, final),
                          std::inserter(changed, changed.end()));
        if (m_atOnce)
            continue;
        if (!m_replaces && isTaken(final))
            throw outputExists(final, "was made by another program during the conversion");
        if (::rename((path() / name).c_str(), final.c_str()) != 0)
            throw unwritable(final);
    }
    std::ranges::for_each(changed, flushFolder);
    // Renaming a folder fails if another one of that name has any files.
    if (m_atOnce && ::rename(path().c_str(), m_folder.c_str()) != 0)
        throw unwritable(m_folder);
    flushFolder(m_folder.parent_path());
}

} // namespace shardscope
