#include "core/base/system.h"

#include <fcntl.h>
#include <sys/stat.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace shardscope {

std::timespec writeTimeOf(const struct stat& status)
{
#ifdef __APPLE__
    return status.st_mtimespec;
#else
    return status.st_mtim;
#endif
}

void startWriteBack([[maybe_unused]] int descriptor, [[maybe_unused]] Index offset, [[maybe_unused]] Index length)
{
    // POSIX has no such call. There, the fsync() at the end of the file does all the writing.
#ifdef __linux__
    ::sync_file_range(descriptor, offset, length, SYNC_FILE_RANGE_WRITE);
#endif
}

void dropFromCache([[maybe_unused]] int descriptor)
{
    // This part of POSIX is optional. A port without it needs its own way, or verification reads only the cache.
#ifdef POSIX_FADV_DONTNEED
    ::posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
#endif
}

void mergeFreedBlocksAtOnce()
{
#ifdef M_MXFAST
    ::mallopt(M_MXFAST, 0);
#endif
}

void returnFreedMemory()
{
#ifdef __GLIBC__
    ::malloc_trim(0);
#endif
}

} // namespace shardscope
