#include "core/formats/weight_index.h"
#include "core/base/json.h"
#include "core/base/json_reader.h"
#include "core/formats/file_kind.h"
#include "core/formats/strategy_file.h"
#include <charconv>
#include <fmt/format.h>

namespace shardscope {
namespace {

constexpr Index smallIndexBytes = 1 << 20;

/// An index may name only files in its own folder.
std::string fileNameIn(const Json& value, std::string_view what)
{
    return Path(jsonString(value, what)).filename().string();
}

} // namespace

WeightIndex readNameMap(const Path& path)
{
    return readingFile(path, [&](const InputFile& file) {
        WeightIndex index{.path = path};
        const Json root = readJson(file.readAll(limits::strategyBytes), {.generated = true});
        // Up to MindSpore 2.5 the names are at the top.
        const Json& map = root.contains("weight_map") ? root["weight_map"] : root;
        if (!map.is_object() || map.empty())
            throw InputError("file-damaged", "lists no tensors");
        for (const auto& [name, value] : map.items())
            index.files.emplace(index.tensors[name] = fileNameIn(value, "the file of " + name), 0);
        return index;
    });
}

WeightIndex readStorageData(const Path& path, const Progress& progress)
{
    WeightIndex index{.path = path};
    const auto useOf = [](JsonPath keys, bool isObject) {
        if (keys.size() > 1)
            return JsonUse::Visit;
        if (keys[0] == "storage_data" && isObject)
            return JsonUse::Keep;
        return JsonUse::Skip;
    };
    const auto visit = [&](JsonPath keys, const Json& holders) {
        for (const Json& holder : holders) {
            const Rank rank = jsonInteger(jsonMember(holder, "storage_rank", keys[1]), "storage_rank");
            if (rank < 0 || rank >= limits::devices)
                throw InputError("file-damaged", fmt::format("gives {} the storage_rank {}", keys[1], rank));
            index.files.emplace(fileNameIn(jsonMember(holder, "file_name", keys[1]), "file_name"), rank);
            const Json* group = optionalMember(holder, "rank_group");
            index.deduplicated = index.deduplicated || (group != nullptr && group->size() > holders.size());
        }
    };
    readingFile(path, [&](const InputFile& file) {
        return readJson(file.readAll(limits::strategyBytes), {.useOf = useOf, .visit = visit, .generated = true},
                        progress);
    });
    return index;
}

std::optional<std::string> readNewestFile(const Path& path)
{
    return readingFile(path, [](const InputFile& file) {
        const Json root = readJson(file.readAll(smallIndexBytes), {.generated = true});
        const Json* name = optionalMember(root, "last_ckpt_file");
        return name != nullptr ? std::optional(fileNameIn(*name, "last_ckpt_file")) : std::nullopt;
    });
}

Index readLatestIteration(const Path& path)
{
    const std::string text = InputFile(path).readAll(smallIndexBytes);
    constexpr std::string_view blanks = " \t\r\n\xef\xbb\xbf";
    const char* begin = text.data() + std::min(text.find_first_not_of(blanks), text.size());
    Index iteration = -1;
    const char* end = std::from_chars(begin, text.data() + text.size(), iteration).ptr;
    if (iteration < 0 || text.find_first_not_of(blanks, end - text.data()) != std::string::npos)
        throw fileError(path, "file-damaged",
                        fmt::format("should hold the number of an iteration, but holds \"{:.40}\"", text),
                        "Write the number into it as UTF-8 text, or choose an iteration with --step.");
    return iteration;
}

} // namespace shardscope
