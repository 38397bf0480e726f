#pragma once

// The record is one JSON object. "shardscope_record" has its version, and the other keys are the members of Record.

#include "core/base/files.h"
#include "core/base/json.h"

#include <map>
#include <optional>
#include <set>

namespace shardscope {

/// It does not end in .json, because MindSpore takes the only JSON file in a unified folder for the index.
inline constexpr std::string_view recordName = "shardscope.record";

/// How the rows of fused weights are ordered.
struct RowOrder {
    bool contiguousQkv = false;
    bool interleavedMlp = true;
    /// Into how many tiles a weight and an expert were cut. Only other orders than the default depend on that.
    Index tiles = 1;
    Index expertTiles = 1;

    bool operator==(const RowOrder&) const = default;
};

/// What a converted folder says about itself. docs/formats.md describes the file.
struct Record {
    /// Two conversions that differ in either of these write other files.
    Json options = Json::object();
    Json target = Json::object();
    /// None if the rows are as in the source, whose order no file stated.
    std::optional<RowOrder> rowOrder;
    /// Paths within the folder.
    std::set<std::string> weightFiles;
    std::set<std::string> otherFiles;
    /// The codes of the findings that the conversion went past, and that can make its result wrong.
    CodeSet doubts;
    /// For some of the source's tensors: the type and shape, and then some values. An empty text stands for a value in
    /// a file that no part has read yet.
    std::map<std::string, std::vector<std::string>> samples;
};

std::string recordText(const Record& record);
/// Throws InputError.
Record parseRecord(std::string_view text);
Record readRecord(const Path& file);

/// How two records show that they are from different conversions, such as "other options". Empty if they do not.
std::string conflictBetween(const Record& left, const Record& right);
/// Adds what only another part of the same conversion has seen.
void mergeRecord(Record& record, const Record& other);

} // namespace shardscope
