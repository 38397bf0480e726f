#include "core/scene/file_map_json.h"

#include "core/base/json.h"

#include <fmt/format.h>

#include <limits>

namespace shardscope {
namespace {

constexpr Index mostPartBytes = Index{1} << 56;

Index integerWithin(const Json& value, std::string_view what, Index least, Index most)
{
    const Index number = jsonInteger(value, what);
    if (number < least || number > most)
        throw InputError("scene-invalid",
                         fmt::format("{} is {}, but it must be from {} to {}", what, number, least, most));
    return number;
}

PartFlaw flawFromJson(const Json& json)
{
    return static_cast<PartFlaw>(integerWithin(json, "a flaw", 0, static_cast<Index>(PartFlaw::Overlap)));
}

std::optional<Rank> rankFromJson(const Json& object)
{
    const Json* rank = optionalMember(object, "rank");
    return rank ? std::optional(integerWithin(*rank, "rank", 0, std::numeric_limits<int>::max())) : std::nullopt;
}

/// For each dimension, the ends of its ranges in a row.
Json blocksJson(const std::vector<Region>& blocks)
{
    Json all = Json::array();
    for (const Region& block : blocks) {
        Json& dims = all.emplace_back(Json::array());
        for (const Ranges& ranges : block) {
            Json& ends = dims.emplace_back(Json::array());
            for (const Range& range : ranges)
                ends.insert(ends.end(), {range.begin, range.end});
        }
    }
    return all;
}

std::vector<Region> blocksFromJson(const Json& json, const std::optional<Shape>& shape)
{
    std::vector<Region> blocks;
    for (const Json& dims : jsonList(json, "blocks")) {
        Region& block = blocks.emplace_back();
        if (shape && jsonList(dims, "a block").size() != shape->size())
            throw InputError("scene-invalid", "a block does not have the dimensions of its tensor");
        for (const Json& ends : jsonList(dims, "a block")) {
            const Index size = shape ? (*shape)[block.size()] : mostPartBytes;
            Ranges& ranges = block.emplace_back();
            if (jsonList(ends, "a block").empty() || ends.size() % 2 != 0)
                throw InputError("scene-invalid", "a block needs two numbers for each of its ranges");
            for (std::size_t at = 0; at < ends.size(); at += 2) {
                const Index begin =
                    integerWithin(ends[at], "a block's start", ranges.empty() ? 0 : ranges.back().end, size);
                ranges.push_back({begin, integerWithin(ends[at + 1], "a block's end", begin + 1, size)});
            }
        }
        checkedProduct(shapeOf(block));
    }
    return blocks;
}

Json partsJson(const StoredParts& stored)
{
    Json json{{"gap", stored.gapElements}, {"overlaps", blocksJson(stored.overlaps)}, {"parts", Json::array()}};
    if (stored.tensor.dtype && !stored.tensor.dtype->opaque)
        json["dtype"] = stored.tensor.dtype->name;
    if (stored.tensor.shape)
        json["shape"] = *stored.tensor.shape;
    for (const StoredPart& part : stored.parts) {
        Json& saved = json["parts"].emplace_back(Json{{"blocks", blocksJson(part.blocks)},
                                                      {"file", part.file},
                                                      {"holder", part.holder},
                                                      {"bytes", part.bytes},
                                                      {"flaw", part.flaw}});
        if (part.rank)
            saved["rank"] = *part.rank;
        if (part.run)
            saved["run"] = {{"begin", part.run->begin}, {"end", part.run->end}};
    }
    return json;
}

StoredParts partsFromJson(const std::string& name, const Json& json)
{
    StoredParts stored{name};
    if (const Json* dtype = optionalMember(jsonObject(json, name), "dtype"))
        stored.tensor.dtype = parseDType(jsonString(*dtype, "dtype"));
    if (const Json* shape = optionalMember(json, "shape")) {
        stored.tensor.shape.emplace();
        for (const Json& size : jsonList(*shape, "shape"))
            stored.tensor.shape->push_back(integerWithin(size, "a size", 0, mostPartBytes));
        checkedProduct(*stored.tensor.shape);
    }
    stored.isPlaced = stored.tensor.shape.has_value();
    stored.gapElements = integerWithin(jsonMember(json, "gap", name), "gap", 0, mostPartBytes);
    stored.overlaps = blocksFromJson(jsonMember(json, "overlaps", name), stored.tensor.shape);
    for (const Json& saved : jsonList(jsonMember(json, "parts", name), "parts")) {
        const auto member = [&](const char* key) -> const Json& { return jsonMember(saved, key, "a part"); };
        StoredPart& part =
            stored.parts.emplace_back(StoredPart{.blocks = blocksFromJson(member("blocks"), stored.tensor.shape),
                                                 .file = integerWithin(member("file"), "file", -1, mostPartBytes),
                                                 .rank = rankFromJson(saved),
                                                 .holder = jsonString(member("holder"), "holder"),
                                                 .bytes = integerWithin(member("bytes"), "bytes", 0, mostPartBytes),
                                                 .flaw = flawFromJson(member("flaw"))});
        if (const Json* run = optionalMember(saved, "run"))
            part.run = {integerWithin(jsonMember(*run, "begin", "run"), "begin", 0, mostPartBytes),
                        integerWithin(jsonMember(*run, "end", "run"), "end", 0, mostPartBytes)};
    }
    return stored;
}

FileMap mapFromJson(const Json& json)
{
    const auto list = [&](const char* key) -> const Json& { return jsonList(jsonMember(json, key, "files"), key); };
    FileMap map{.kinds = jsonStrings(list("kinds"), "kinds"), .hasFlatRuns = json.value("flat_runs", Json()) == true};
    for (const Json& tensor : list("tensors"))
        map.tensors.push_back(
            {jsonString(jsonMember(tensor, "name", "a tensor"), "name"),
             integerWithin(jsonMember(tensor, "kind", "a tensor"), "kind", 0, std::ssize(map.kinds) - 1)});
    for (const Json& numbers : list("contents")) {
        std::vector<FileMap::Box>& boxes = map.contents.emplace_back();
        if (jsonList(numbers, "contents").size() % 3 != 0)
            throw InputError("scene-invalid", "contents needs three numbers for each box");
        for (std::size_t at = 0; at < numbers.size(); at += 3)
            boxes.push_back({integerWithin(numbers[at], "a box's tensor", 0, std::ssize(map.tensors) - 1),
                             integerWithin(numbers[at + 1], "a box's bytes", 0, mostPartBytes),
                             flawFromJson(numbers[at + 2])});
    }
    for (const Json& file : list("files")) {
        const auto member = [&](const char* key) -> const Json& { return jsonMember(file, key, "a file"); };
        map.files.push_back({jsonString(member("name"), "name"), rankFromJson(file),
                             integerWithin(member("bytes"), "bytes", -1, mostPartBytes),
                             integerWithin(member("contents"), "contents", 0, std::ssize(map.contents) - 1)});
    }
    return map;
}

} // namespace

SavedFiles savedFilesOf(const ShardedModel& model, const FileMap& map, const std::string& shown)
{
    constexpr std::size_t mostParts = 20'000;
    SavedFiles saved{map, shown, {{shown, storedPartsOf(model, shown)}}};
    std::size_t parts = 0;
    for (const FileMap::Tensor& tensor : map.tensors) {
        if (parts < mostParts)
            parts +=
                saved.tensors.try_emplace(tensor.name, storedPartsOf(model, tensor.name)).first->second.parts.size()
                + 1;
    }
    return saved;
}

std::string savedFilesText(const SavedFiles& saved)
{
    Json json{{"kinds", saved.map.kinds}, {"flat_runs", saved.map.hasFlatRuns}, {"shown", saved.shown},
              {"tensors", Json::array()}, {"contents", Json::array()},          {"files", Json::array()},
              {"stored", Json::object()}};
    for (const FileMap::Tensor& tensor : saved.map.tensors)
        json["tensors"].push_back({{"name", tensor.name}, {"kind", tensor.kind}});
    for (const std::vector<FileMap::Box>& boxes : saved.map.contents) {
        Json& numbers = json["contents"].emplace_back(Json::array());
        for (const FileMap::Box& box : boxes)
            numbers.insert(numbers.end(), {box.tensor, box.bytes, static_cast<Index>(box.flaw)});
    }
    for (const FileMap::File& file : saved.map.files)
        json["files"].push_back({{"name", file.name},
                                 {"rank", file.rank ? Json(*file.rank) : Json()},
                                 {"bytes", file.bytes},
                                 {"contents", file.contents}});
    for (const auto& [name, stored] : saved.tensors)
        json["stored"][name] = partsJson(stored);
    return jsonText(json);
}

SavedFiles parseSavedFiles(std::string_view text)
{
    const Json json = parseJson(text);
    SavedFiles saved{mapFromJson(jsonObject(json, "files")), jsonString(jsonMember(json, "shown", "files"), "shown")};
    for (const auto& entry : jsonObject(jsonMember(json, "stored", "files"), "stored").items())
        saved.tensors.emplace(entry.key(), partsFromJson(entry.key(), entry.value()));
    return saved;
}

} // namespace shardscope
