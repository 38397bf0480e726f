#include "core/formats/strategy_file.h"

#include "core/base/text.h"
#include "core/formats/file_kind.h"

#include <fmt/format.h>

namespace shardscope {

StrategyFile parseStrategyFile(std::string_view bytes, const Progress& progress)
{
    const std::string_view head = bytes.substr(0, kindBytes);
    switch (kindOf(head)) {
    case FileKind::StrategyProto:
        return parseStrategyProto(bytes, progress);
    case FileKind::Json:
        return parseStrategyJson(bytes, progress);
    case FileKind::GroupInfo:
        return parseGroupInfo(bytes);
    default:
        throw wrongKind(head, "a strategy file");
    }
}

void checkEntryCount(std::size_t count)
{
    if (count > limits::entries)
        throw InputError("limit-exceeded",
                         fmt::format("has more entries than the limit of {}", numberText(limits::entries)));
}

std::shared_ptr<const LayoutEntry> unreadableEntry(Finding error)
{
    return std::make_shared<const LayoutEntry>(LayoutEntry{.error = std::make_shared<const Finding>(std::move(error))});
}

} // namespace shardscope
