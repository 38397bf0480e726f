#pragma once

#include "core/base/sizes.h"

#include <cerrno>
#include <ctime>

struct stat;

namespace shardscope {

// Every call that only Linux or glibc has is in system.cpp, with plain POSIX beside it. Only Linux has been tried.

/// When the file was last written.
std::timespec writeTimeOf(const struct stat& status);

/// Asks the system to begin writing this range to the disk. It does not wait.
void startWriteBack(int descriptor, Index offset, Index length);

/// Asks the system to forget its copy of a flushed file, so that the next read comes from the disk.
void dropFromCache(int descriptor);

/// Has the allocator merge freed blocks at once. glibc would put that off, and then merge millions under one lock.
void mergeFreedBlocksAtOnce();

/// Gives the pages of freed blocks back to the system. glibc would keep them beside the large blocks that come next.
void returnFreedMemory();

/// Repeats a system call for as long as signals interrupt it.
template <typename Call>
auto untilUninterrupted(const Call& call)
{
    auto result = call();
    while (result == -1 && errno == EINTR)
        result = call();
    return result;
}

} // namespace shardscope
