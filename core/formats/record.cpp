#include "core/formats/record.h"

#include "core/base/json_reader.h"
#include "core/formats/file_kind.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

constexpr Index recordVersion = 1;
constexpr Index recordBytes = 64 << 20;

RowOrder rowOrderIn(const Json& order)
{
    const auto member = [&](std::string_view key) -> const Json& { return jsonMember(order, key, "row_order"); };
    const auto tiles = [&](std::string_view key) {
        const Index count = jsonInteger(member(key), key);
        if (count < 1 || count > limits::devices)
            throw InputError("file-damaged",
                             fmt::format("{} must be from 1 to {}, but is {}", key, limits::devices, count));
        return count;
    };
    const auto isOn = [&](std::string_view key) {
        if (!member(key).is_boolean())
            throw InputError("file-damaged", fmt::format("{} must be true or false", key));
        return member(key) == true;
    };
    return {isOn("contiguous_qkv"), isOn("interleaved_mlp"), tiles("tiles"), tiles("expert_tiles")};
}

} // namespace

std::string recordText(const Record& record)
{
    Json order;
    if (record.rowOrder)
        order = {{"contiguous_qkv", record.rowOrder->contiguousQkv},
                 {"interleaved_mlp", record.rowOrder->interleavedMlp},
                 {"tiles", record.rowOrder->tiles},
                 {"expert_tiles", record.rowOrder->expertTiles}};
    return jsonText({{"shardscope_record", recordVersion},
                     {"options", record.options},
                     {"target", record.target},
                     {"row_order", order},
                     {"weight_files", record.weightFiles},
                     {"other_files", record.otherFiles},
                     {"doubts", record.doubts},
                     {"source", record.samples}},
                    1)
           + '\n';
}

Record parseRecord(std::string_view text)
{
    const Json root = readJson(text, {.generated = true});
    const auto member = [&](std::string_view key) -> const Json& { return jsonMember(root, key, "the record"); };
    if (const Index version = jsonInteger(member("shardscope_record"), "shardscope_record"); version != recordVersion)
        throw InputError("version-unknown",
                         fmt::format("has version {}, but this release reads version {}", version, recordVersion),
                         "Use a newer release of Shardscope.");
    const auto setOf = [&](std::string_view key) {
        const std::vector<std::string> texts = jsonStrings(member(key), key);
        return std::set(texts.begin(), texts.end());
    };
    Record record{.options = member("options"),
                  .target = member("target"),
                  .weightFiles = setOf("weight_files"),
                  .otherFiles = setOf("other_files"),
                  .doubts = setOf("doubts")};
    if (!member("row_order").is_null())
        record.rowOrder = rowOrderIn(member("row_order"));
    for (const auto& [name, values] : member("source").items())
        record.samples[name] = jsonStrings(values, name);
    return record;
}

Record readRecord(const Path& file)
{
    return readingFile(file, [](const InputFile& input) { return parseRecord(input.readAll(recordBytes)); });
}

std::string conflictBetween(const Record& left, const Record& right)
{
    if (left.options != right.options)
        return fmt::format("other options: {:.200}", jsonText(left.options));
    for (const auto& [name, values] : left.samples) {
        const auto other = right.samples.find(name);
        for (std::size_t at = 0; other != right.samples.end() && at < std::min(values.size(), other->second.size());
             ++at) {
            if (!values[at].empty() && !other->second[at].empty() && values[at] != other->second[at])
                return fmt::format("another source, in which {} differs", name);
        }
    }
    if (left.target != right.target || left.rowOrder != right.rowOrder || left.weightFiles != right.weightFiles)
        return "another source or target";
    return {};
}

void mergeRecord(Record& record, const Record& other)
{
    record.otherFiles.insert(other.otherFiles.begin(), other.otherFiles.end());
    record.doubts.insert(other.doubts.begin(), other.doubts.end());
    for (const auto& [name, values] : other.samples) {
        std::vector<std::string>& own = record.samples[name];
        own.resize(std::max(own.size(), values.size()));
        for (std::size_t at = 0; at < values.size(); ++at) {
            if (own[at].empty())
                own[at] = values[at];
        }
    }
}

} // namespace shardscope
