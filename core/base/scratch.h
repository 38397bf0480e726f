#pragma once

#include <filesystem>

namespace shardscope {

using Path = std::filesystem::path;

/// A file or folder that must not be left behind. It is removed with this object, and also when a signal such as
/// SIGINT or SIGTERM ends the program. Make this object before the file.
class ScratchPath {
public:
    explicit ScratchPath(Path path);
    ~ScratchPath();
    ScratchPath(const ScratchPath&) = delete;
    ScratchPath& operator=(const ScratchPath&) = delete;

    const Path& path() const { return m_path; }

private:
    Path m_path;
};

} // namespace shardscope
