#include "core/report/files_report.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

std::string flawText(PartFlaw flaw)
{
    if (flaw == PartFlaw::None)
        return "";
    return flaw == PartFlaw::Lost ? "missing" : "overlaps another slice";
}

} // namespace

std::string fileLabel(const FileMap::File& file)
{
    if (file.rank)
        return fmt::format("rank {}", *file.rank);
    return file.name.empty() ? "no file" : Path(file.name).stem().string();
}

std::string fileCountText(const FileMap& map)
{
    const Index read = std::ranges::count_if(map.files, [](const FileMap::File& file) { return file.bytes >= 0; });
    const Index known =
        std::ranges::count_if(map.files, [](const FileMap::File& file) { return file.rank || !file.name.empty(); });
    return (read < known ? numberText(read) + " of " : "") + countText(known, "file");
}

std::string partText(const StoredPart& part)
{
    if (part.run)
        return fmt::format("elements {} to {}", numberText(part.run->begin), numberText(part.run->end - 1));
    std::vector<std::string> blocks;
    std::ranges::transform(part.blocks, std::back_inserter(blocks), regionText);
    return someOf(blocks);
}

std::string partsSummary(const StoredParts& stored)
{
    const Index lost = std::ranges::count(stored.parts, PartFlaw::Lost, &StoredPart::flaw);
    std::string text =
        countText(std::ssize(stored.parts), !stored.parts.empty() && stored.parts.front().run ? "run" : "slice");
    if (lost > 0)
        text += fmt::format(", {} missing", numberText(lost));
    if (stored.gapElements > 0)
        text += ", with a gap";
    return stored.overlaps.empty() ? text : text + ", with an overlap";
}

Table partsTable(const std::shared_ptr<const StoredParts>& stored)
{
    // The gap comes last.
    const auto at = [stored](Index row) { return row < std::ssize(stored->parts) ? &stored->parts[row] : nullptr; };
    const auto holds = [=](Index row) {
        if (!at(row))
            return stored->parts.empty() ? "the whole tensor" : countText(stored->gapElements, "element");
        return stored->isPlaced || at(row)->blocks.empty()
                   ? partText(*at(row))
                   : "a slice of shape " + listText(shapeOf(at(row)->blocks.front()));
    };
    const auto flaw = [=](Index row) { return flawText(at(row) ? at(row)->flaw : PartFlaw::Lost); };
    const auto size = [=](Index row) { return flaw(row).empty() ? bytesText(at(row)->bytes) : flaw(row); };
    return {
        .count = std::ssize(stored->parts) + (stored->gapElements > 0 ? 1 : 0),
        .columns = {{"File", 3, [=](Index row) { return at(row) ? at(row)->holder : "no file"; }},
                    {"Holds", 7, holds},
                    {"Size", 2, size, [=](Index row) { return at(row) ? static_cast<double>(at(row)->bytes) : 0; }}},
        .error = flaw};
}

Table fileMapTable(const std::shared_ptr<const FileMap>& map)
{
    const auto firstRows = std::make_shared<std::vector<Index>>(1, 0);
    for (const FileMap::File& file : map->files)
        firstRows->push_back(firstRows->back() + std::ssize(map->contents[file.contents]));
    Table table{.count = firstRows->back()};
    const auto add = [&](const char* title, const auto& textOf) {
        table.columns.push_back({title, 1, [map, firstRows, textOf](Index row) -> std::string {
                                     const auto first = std::ranges::upper_bound(*firstRows, row) - 1;
                                     const FileMap::File& file = map->files[first - firstRows->begin()];
                                     return textOf(file, map->contents[file.contents][row - *first]);
                                 }});
    };
    using File = FileMap::File;
    using Box = FileMap::Box;
    add("file", [](const File& file, const Box&) { return file.name; });
    add("rank", [](const File& file, const Box&) { return file.rank ? std::to_string(*file.rank) : ""; });
    add("tensor", [map](const File&, const Box& box) { return map->tensors[box.tensor].name; });
    add("bytes", [](const File&, const Box& box) { return std::to_string(box.bytes); });
    add("problem", [](const File&, const Box& box) { return flawText(box.flaw); });
    return table;
}

} // namespace shardscope
