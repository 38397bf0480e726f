#include "core/layout/digits.h"
#include "core/notation/notation.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A layout, perhaps followed by "|" and a tensor type. Whatever parses must print, and parse back to the same owners.
void readInput(std::string_view bytes)
{
    constexpr Index mostCompared = 256;
    const std::size_t bar = std::min(bytes.find('|'), bytes.size());
    const TensorType given = parseTensorType(bytes.substr(std::min(bar + 1, bytes.size())));
    const Layout layout = parseLayout(bytes.substr(0, bar), given).layout.startingAt(0);
    const Sharding sharding(layout, given.shape.value_or(layout.smallestShape()));
    if (layout.mesh().size() > mostCompared || checkedProduct(layout.smallestShape()) > 16 * mostCompared)
        return;
    const TensorType tensor{.shape = sharding.shape()};
    for (const Spelling& spelling : spellingsOf(layout, tensor)) {
        try {
            require(spelling.text.empty()
                        || sameOwners(Sharding(parseLayout(spelling.text, tensor).layout, sharding.shape()), sharding),
                    "other owners: " + spelling.text);
        } catch (const InputError& error) {
            require(false, spelling.text + " does not parse back: " + error.what());
        }
    }
}

} // namespace shardscope::fuzz
