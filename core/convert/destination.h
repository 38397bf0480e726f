#pragma once

#include "core/convert/options.h"

namespace shardscope {

// The folder that a conversion writes. These throw InputError.

/// Refuses a folder that lies in an input, or that has files which the conversion must not replace or mix with.
void checkDestination(const ConvertOptions& options, const Output& output, const Record& record,
                      std::span<const Path> inputFolders);

/// Refuses if the folder's disk lacks room for so many bytes in so many files.
void checkFreeSpace(const Path& folder, Total bytes, Index files);

/// A hidden folder in which the output is written. Unless it is published, it goes with this object.
class ScratchFolder {
public:
    explicit ScratchFolder(const ConvertOptions& options);

    const Path& path() const { return m_scratch.path(); }
    /// Makes a new file, and the folders that lead to it.
    OutputFile create(const Path& name);
    /// Adds the record, and gives the files their final names. They must have been flushed. After an error, no file of
    /// this conversion is left, unless it is a part.
    void publish(Record record);

private:
    void renameFolder();
    void renameFiles();
    Path m_folder;
    /// Whether the folder is new, so that one rename can publish everything.
    bool m_atOnce;
    bool m_replaces;
    ScratchPath m_scratch;
    std::vector<Path> m_names;
};

} // namespace shardscope
