#include "core/convert/targets.h"

#include "core/base/text.h"
#include "core/convert/guess.h"

namespace shardscope {
namespace {

const StageLayout& wholeEntry(Index tensorRank)
{
    static const std::vector<StageLayout> entries = [] {
        std::vector<StageLayout> all;
        for (Index rank = 0; rank <= limits::tensorRank; ++rank) {
            auto written = std::make_shared<const MindSporeLayout>(MindSporeLayout::flat({1}, Shape(rank, -1)));
            all.push_back({.layout = std::make_shared<const Layout>(resolve(*written)), .written = written});
        }
        return all;
    }();
    return entries[tensorRank];
}

} // namespace

Parameter wholeTensor(const Parameter& source)
{
    const StageLayout& entry = source.stages.front();
    return {.name = source.name,
            .tensor = source.tensor,
            .stages = {entry.layout ? wholeEntry(entry.layout->tensorRank()) : StageLayout{.fault = entry.fault}},
            .role = source.role};
}

Strategy mergedTarget(const Strategy& source)
{
    Strategy merged{.path = "merged", .tensorSource = source.tensorSource, .format = StrategyFormat::Derived};
    merged.parameters.reserve(source.parameters.size());
    for (const Parameter& parameter : source.parameters)
        merged.parameters.push_back(wholeTensor(parameter));
    return merged;
}

Strategy openTarget(const std::string& target, const Strategy& source, const Progress& progress)
{
    // A file or folder of that name is reached as ./merged.
    std::error_code ignored;
    if (target == "merged" || (lowerCase(target) == "merged" && !std::filesystem::exists(target, ignored)))
        return mergedTarget(source);
    if (target.find('=') != std::string::npos && target.find('/') == std::string::npos
        && !std::filesystem::exists(target, ignored))
        return guessTarget(source, parseDegrees(target), progress);
    return openStrategy(target, progress);
}

} // namespace shardscope
