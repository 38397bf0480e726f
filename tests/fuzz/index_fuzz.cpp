#include "core/formats/record.h"
#include "core/formats/weight_index.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// The small files beside weights. The first letter says which: "n" for a name map, "s" for metadata.json, "m" for
/// meta.json, "r" for a conversion's record, and any other for the number of the latest iteration.
void readInput(std::string_view bytes)
{
    const Path file = fileWith(bytes.substr(bytes.empty() ? 0 : 1), "index");
    if (bytes.starts_with('n') || bytes.starts_with('s')) {
        for (const WeightIndex index = bytes.starts_with('n') ? readNameMap(file) : readStorageData(file);
             const auto& [name, rank] : index.files)
            require(name.find('/') == std::string::npos && rank >= 0, "a file outside the folder: " + name);
    } else if (bytes.starts_with('r')) {
        const Record record = readRecord(file);
        require(conflictBetween(record, parseRecord(recordText(record))).empty(),
                "a record that changes when it is saved");
    } else if (bytes.starts_with('m')) {
        readNewestFile(file);
    } else {
        require(readLatestIteration(file) >= 0, "a negative iteration");
    }
}

} // namespace shardscope::fuzz
