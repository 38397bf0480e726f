#pragma once

#include "core/base/files.h"

namespace shardscope {

enum class FileKind { Empty, StrategyProto, Json, GroupInfo, WeightProto, Safetensors, Encrypted, Unknown };

/// How many of a file's first bytes tell its kind.
inline constexpr Index kindBytes = 4096;

/// It goes by content, because the suffix ".ckpt" is used for two unrelated formats.
FileKind kindOf(std::string_view head);

/// The kind of the file at this path. It is Unknown if the file cannot be read.
FileKind kindOfFile(const Path& path);

/// Whether the file begins like a JSON strategy, or is named like a strategy. Such a file may still be damaged.
bool isMeantAsStrategy(const Path& path);

/// Throws InputError if `output` is an existing strategy, weight or index file, even a damaged one.
void refuseReplacingModelFile(const Path& output);

/// Says what the file is instead of `expected`, such as "a strategy file".
InputError wrongKind(std::string_view head, std::string_view expected);

/// Runs `read`, adding the file's name to an InputError that has none.
template <typename Read>
auto namingFile(const Path& path, const Read& read)
{
    try {
        return read();
    } catch (InputError& error) {
        if (error.finding.file.empty())
            error.finding.file = path.string();
        throw;
    }
}

/// Adds a general remedy to a finding about one of MindSpore's files, unless it has one.
void addRemedy(Finding& finding);

/// Opens one of MindSpore's files for `read`. An InputError gets the file's name and a remedy.
template <typename Read>
auto readingFile(const Path& path, const Read& read)
{
    try {
        return namingFile(path, [&] { return read(InputFile(path)); });
    } catch (InputError& error) {
        addRemedy(error.finding);
        throw;
    }
}

} // namespace shardscope
