#pragma once

#include "core/base/finding.h"
#include "core/base/sizes.h"

#include "core/base/scratch.h"
#include <filesystem>
#include <string>
#include <string_view>

namespace shardscope {

/// The last two parts of a path, such as "train/strategy". They are enough to tell runs apart.
std::string shortPath(const Path& path);

/// An InputError about one file.
InputError fileError(const Path& path, std::string code, std::string message, std::string remedy = {});

/// It changes when a file or a folder is written or replaced.
struct FileStamp {
    std::uint64_t inode = 0;
    Index size = 0;
    std::int64_t nanoseconds = 0;

    bool operator==(const FileStamp&) const = default;
};

/// All zero if the path does not exist.
FileStamp stampOf(const Path& path);

/// False if the path does not exist, or cannot be reached.
bool isFolder(const Path& path);

/// A regular file, read by position and never mapped: a mapped file that shrinks kills the process.
/// Every failure is an InputError that names the file.
class InputFile {
public:
    explicit InputFile(Path path);
    ~InputFile();
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    const Path& path() const { return m_path; }
    Index size() const { return m_stamp.size; }
    const FileStamp& stamp() const { return m_stamp; }

    void read(Index offset, std::span<char> into) const;
    /// Up to `length` bytes; fewer only at the end of the file.
    std::string read(Index offset, Index length) const;
    /// Refuses a file of more than `limit` bytes before reading any.
    std::string readAll(Index limit) const;

private:
    Path m_path;
    int m_descriptor;
    FileStamp m_stamp;
};

/// A file that is written by position. Every failure is an InputError that names `shownPath`, which is where the file
/// will be once it is complete.
class OutputFile {
public:
    enum Mode { New, Existing };

    OutputFile(const Path& path, Mode mode, Path shownPath);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    void write(Index offset, std::span<const char> bytes) const;
    /// Lets the disk begin on these bytes now, so that flush() has little left to wait for.
    void startFlushing(Index offset, Index length) const;
    /// Waits until everything is on the disk.
    void flush() const;
    /// Makes the next reader get the flushed bytes from the disk, and not from memory.
    void forgetCached() const;

private:
    Path m_shownPath;
    int m_descriptor;
};

/// The error for a system call on this output that has just failed.
InputError unwritable(const Path& path);

/// A hidden name in the folder, for output that is not complete yet.
Path scratchNameIn(const Path& folder);

/// A new name is safe from a power cut only once its folder is flushed. Throws InputError.
void flushFolder(const Path& folder);

/// Writes beside the destination and renames on commit, so the destination is never seen half written.
class AtomicFile {
public:
    explicit AtomicFile(Path path);

    void append(std::string_view bytes);
    void writeAt(Index offset, std::string_view bytes);
    void commit();

private:
    void flush();
    void put(Index offset, std::string_view bytes);

    Path m_path;
    ScratchPath m_scratch;
    OutputFile m_file;
    Index m_end = 0;
    /// Appended bytes that are still too few to be worth a system call.
    std::string m_pending;
};

/// Whether the path is the folder or lies inside it, even through a link. The path need not exist.
bool liesIn(const Path& path, const Path& folder);

/// Throws InputError if `output` is one of the inputs, even through a link.
void refuseOverwriting(const Path& output, std::span<const Path> inputs);

void writeFile(const Path& path, std::string_view bytes);

} // namespace shardscope
