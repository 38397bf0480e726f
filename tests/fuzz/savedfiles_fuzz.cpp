#include "core/scene/file_map_json.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// What a scene keeps of the Files page. Whatever opens must save as text that opens again.
void readInput(std::string_view bytes)
{
    const std::string saved = savedFilesText(parseSavedFiles(bytes));
    try {
        require(savedFilesText(parseSavedFiles(saved)) == saved, "it changes when it is saved: " + saved);
    } catch (const InputError& error) {
        require(false, saved + " does not open: " + error.what());
    }
}

} // namespace shardscope::fuzz
