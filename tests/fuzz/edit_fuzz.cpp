#include "core/repair/repair.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// An edit such as "layers.*.w=(None, tp)", a bar, and a strategy. The edited strategy must open and be checked.
void readInput(std::string_view bytes)
{
    const std::string edit = takeField(bytes);
    OpenRequest request{fileWith(bytes, "strategy")};
    request.edits = parseEdits(openModel(request), {edit});
    require(!request.edits.empty(), "an edit changes no entry");
    repairStrategy(request);
}

} // namespace shardscope::fuzz
