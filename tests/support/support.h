#pragma once

#include "core/base/files.h"
#include "core/base/json.h"

#include <QTemporaryDir>
#include <QTest>

#include <functional>

/// Skips the test where the folder of real MindSpore files is not beside the checkout. See tests/CMakeLists.txt.
#define REQUIRE_SHARED()                                                                                               \
    do {                                                                                                               \
        if (qEnvironmentVariableIsSet("SHARDSCOPE_SKIP_SHARED"))                                                       \
            QSKIP("this has a CTest entry of its own");                                                                \
        if (!std::filesystem::exists(shardscope::test::sharedPath("samples")))                                         \
            QSKIP("../shared is not there");                                                                           \
    } while (false)

namespace QTest {
template <>
inline char* toString(const std::string& text)
{
    return qstrdup(text.c_str());
}
} // namespace QTest

namespace shardscope::test {

Path sourcePath(std::string_view relative);
/// Below tests/data.
Path dataPath(std::string_view relative);
Path sharedPath(std::string_view relative);

std::string readText(const Path& path);
std::vector<Json> readJsonLines(const Path& path);

/// A folder that goes when the test ends.
class Scratch {
public:
    Path path(std::string_view relative = {}) const;
    /// Makes the folders on the way.
    Path write(std::string_view relative, std::string_view bytes) const;

private:
    QTemporaryDir m_folder;
};

/// The finding of the InputError that `action` throws; one with the code "no error" if it throws none.
Finding errorOf(const std::function<void()>& action);

struct Run {
    int status = -1;
    std::string output;
    std::string messages;

    Json json() const { return parseJson(output); }
};

/// Runs the built program with no display.
Run runProgram(const std::vector<std::string>& arguments, const Path& workingFolder = {});

} // namespace shardscope::test
