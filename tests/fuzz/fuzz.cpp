#include "tests/fuzz/fuzz.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <unistd.h>

namespace shardscope::fuzz {
namespace {

struct ScratchFolder {
    Path path = std::filesystem::temp_directory_path() / fmt::format("shardscope-fuzz-{}", ::getpid());

    ScratchFolder() { std::filesystem::create_directories(path); }
    ~ScratchFolder() { std::filesystem::remove_all(path); }
};

} // namespace

Path fileWith(std::string_view bytes, std::string_view name)
{
    static const ScratchFolder folder;
    Path path = folder.path / name;
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
}

std::string takeField(std::string_view& text)
{
    std::string field(text.substr(0, text.find('|')));
    text.remove_prefix(std::min(text.size(), field.size() + 1));
    return field;
}

void require(bool condition, std::string_view complaint)
{
    if (condition)
        return;
    fmt::print(stderr, "{}\n", complaint);
    std::abort();
}

} // namespace shardscope::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    try {
        shardscope::fuzz::readInput({data, size});
    } catch (const shardscope::InputError& error) {
        shardscope::fuzz::require(!error.finding.code.empty() && !error.finding.message.empty(),
                                  "an error does not say what is wrong");
    }
    return 0;
}
