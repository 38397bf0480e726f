#include "core/base/files.h"

#include "core/base/system.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <random>
#include <sys/stat.h>
#include <unistd.h>

namespace shardscope {
namespace {

std::string systemReason()
{
    return std::generic_category().message(errno);
}

FileStamp stampIn(const struct stat& status)
{
    const std::timespec written = writeTimeOf(status);
    return {status.st_ino, status.st_size, written.tv_sec % 1'000'000'000 * 1'000'000'000 + written.tv_nsec};
}

/// Opening a pipe must not wait. A regular file must wait, until a file server gives up its lease.
int openForReading(const Path& path)
{
    std::error_code ignored;
    const int flags = std::filesystem::is_regular_file(path, ignored) ? 0 : O_NONBLOCK;
    return untilUninterrupted([&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | flags); });
}

} // namespace

bool isFolder(const Path& path)
{
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

FileStamp stampOf(const Path& path)
{
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? stampIn(status) : FileStamp();
}

std::string shortPath(const Path& path)
{
    const Path whole = path.has_filename() ? path : path.parent_path();
    return (whole.parent_path().filename() / whole.filename()).string();
}

InputError fileError(const Path& path, std::string code, std::string message, std::string remedy)
{
    return InputError(Finding{
        .code = std::move(code), .file = path.string(), .message = std::move(message), .remedy = std::move(remedy)});
}

InputFile::InputFile(Path path)
    : m_path(std::move(path))
    , m_descriptor(openForReading(m_path))
{
    if (m_descriptor < 0)
        throw fileError(m_path, "file-unreadable", fmt::format("cannot be read: {}", systemReason()));
    struct stat status{};
    if (::fstat(m_descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        ::close(m_descriptor);
        throw fileError(m_path, "file-unreadable",
                        S_ISDIR(status.st_mode) ? "is a folder, not a file"
                                                : "is a pipe or a device. Give a regular file");
    }
    m_stamp = stampIn(status);
}

InputFile::~InputFile()
{
    ::close(m_descriptor);
}

void InputFile::read(Index offset, std::span<char> into) const
{
    while (!into.empty()) {
        const auto count = untilUninterrupted([&] { return ::pread(m_descriptor, into.data(), into.size(), offset); });
        if (count < 0)
            throw fileError(m_path, "file-unreadable", fmt::format("cannot be read: {}", systemReason()));
        if (count == 0)
            throw fileError(m_path, "file-truncated",
                            fmt::format("ends at byte {}, but {} more bytes were expected", offset, into.size()),
                            "If the file is still being written, wait and open it again.");
        offset += count;
        into = into.subspan(count);
    }
}

std::string InputFile::read(Index offset, Index length) const
{
    std::string bytes(std::max<Index>(0, std::min(length, size() - offset)), '\0');
    read(offset, bytes);
    return bytes;
}

std::string InputFile::readAll(Index limit) const
{
    if (size() > limit)
        throw fileError(
            m_path, "limit-exceeded",
            fmt::format("has {}, but the limit for this kind of file is {}", bytesText(size()), bytesText(limit)));
    return read(0, size());
}

InputError unwritable(const Path& path)
{
    const bool full = errno == ENOSPC || errno == EDQUOT;
    return fileError(path, "file-unwritable", fmt::format("cannot be written: {}", systemReason()),
                     full ? "Make room on that disk, or write to another one." : "");
}

Path scratchNameIn(const Path& folder)
{
    return folder / fmt::format(".shardscope-{:08x}.part", std::random_device()());
}

OutputFile::OutputFile(const Path& path, Mode mode, Path shownPath)
    : m_shownPath(std::move(shownPath))
    , m_descriptor(untilUninterrupted(
          [&] { return ::open(path.c_str(), O_WRONLY | O_CLOEXEC | (mode == New ? O_CREAT | O_EXCL : 0), 0666); }))
{
    if (m_descriptor < 0)
        throw unwritable(m_shownPath);
}

OutputFile::~OutputFile()
{
    ::close(m_descriptor);
}

void OutputFile::write(Index offset, std::span<const char> bytes) const
{
    while (!bytes.empty()) {
        const auto count =
            untilUninterrupted([&] { return ::pwrite(m_descriptor, bytes.data(), bytes.size(), offset); });
        if (count < 0)
            throw unwritable(m_shownPath);
        offset += count;
        bytes = bytes.subspan(count);
    }
}

void OutputFile::startFlushing(Index offset, Index length) const
{
    startWriteBack(m_descriptor, offset, length);
}

void OutputFile::flush() const
{
    if (untilUninterrupted([&] { return ::fsync(m_descriptor); }) != 0)
        throw unwritable(m_shownPath);
}

void OutputFile::forgetCached() const
{
    dropFromCache(m_descriptor);
}

void flushFolder(const Path& folder)
{
    const Path path = folder.empty() ? "." : folder;
    const int descriptor = untilUninterrupted([&] { return ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); });
    const int reason = descriptor < 0 || untilUninterrupted([&] { return ::fsync(descriptor); }) != 0 ? errno : 0;
    ::close(descriptor);
    errno = reason;
    // EINVAL says that this file system has no flushing of folders, and EACCES that the folder is write-only.
    if (reason != 0 && reason != EINVAL && reason != EACCES)
        throw unwritable(path);
}

AtomicFile::AtomicFile(Path path)
    : m_path(std::move(path))
    , m_scratch(scratchNameIn(m_path.parent_path()))
    , m_file(m_scratch.path(), OutputFile::New, m_path)
{
    std::error_code ignored;
    if (std::filesystem::exists(m_path, ignored) && !std::filesystem::is_regular_file(m_path, ignored))
        throw fileError(m_path, "file-unwritable", "cannot be written: it exists and is not a regular file");
}

void AtomicFile::append(std::string_view bytes)
{
    constexpr std::size_t batch = 1 << 16;
    if (m_pending.size() + bytes.size() < batch)
        m_pending += bytes;
    else
        writeAt(m_end + std::ssize(m_pending), bytes);
}

void AtomicFile::writeAt(Index offset, std::string_view bytes)
{
    flush();
    put(offset, bytes);
}

void AtomicFile::flush()
{
    put(m_end, m_pending);
    m_pending.clear();
}

void AtomicFile::put(Index offset, std::string_view bytes)
{
    m_file.write(offset, bytes);
    m_end = std::max(m_end, offset + std::ssize(bytes));
}

void AtomicFile::commit()
{
    flush();
    m_file.flush();
    if (::rename(m_scratch.path().c_str(), m_path.c_str()) != 0)
        throw unwritable(m_path);
    flushFolder(m_path.parent_path());
}

bool liesIn(const Path& path, const Path& folder)
{
    std::error_code ignored;
    Path above = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    while (above.has_relative_path() && !std::filesystem::equivalent(above, folder, ignored))
        above = above.parent_path();
    return above.has_relative_path();
}

void refuseOverwriting(const Path& output, std::span<const Path> inputs)
{
    std::error_code ignored;
    if (std::filesystem::exists(output, ignored) && std::ranges::any_of(inputs, [&](const Path& input) {
            return std::filesystem::equivalent(input, output, ignored);
        }))
        throw fileError(output, "output-is-input", "is one of the input files, which are never overwritten",
                        "Choose another name.");
}

void writeFile(const Path& path, std::string_view bytes)
{
    AtomicFile file(path);
    file.append(bytes);
    file.commit();
}

} // namespace shardscope
