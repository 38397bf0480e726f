#include "core/scene/scene.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A scene or a lesson. Whatever opens must save as text that opens again.
void readInput(std::string_view bytes)
{
    const Scene scene = parseScene(bytes);
    const std::string saved = sceneText(scene);
    try {
        require(parseScene(saved).slides.size() == scene.slides.size(), "slides were lost: " + saved);
    } catch (const InputError& error) {
        require(false, saved + " does not open: " + error.what());
    }
}

} // namespace shardscope::fuzz
