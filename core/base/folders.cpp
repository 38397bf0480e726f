#include "core/base/folders.h"

#include "core/base/natural_order.h"

#include <algorithm>

namespace shardscope {

Listing listFolder(const Path& folder)
{
    std::vector<std::pair<std::string, bool>> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        std::error_code ignored;
        entries.emplace_back(entry->path().filename().string(), entry->is_directory(ignored));
    }
    if (error)
        throw fileError(folder, "file-unreadable", "cannot be read: " + error.message());
    std::ranges::sort(entries, naturalLess, &std::pair<std::string, bool>::first);
    Listing listing;
    for (const auto& [name, isFolder] : entries) {
        if (!name.starts_with('.'))
            (isFolder ? listing.folders : listing.files).push_back(folder / name);
    }
    return listing;
}

} // namespace shardscope
