#include "core/check/check.h"
#include "core/checkpoint/reading.h"
#include "core/frameworks/frameworks.h"
#include "core/model/file_map.h"
#include "tests/fuzz/fuzz.h"

#include <fstream>

namespace shardscope::fuzz {
namespace {

/// Each file is this mark, its path, a line break and its bytes.
constexpr std::string_view fileMark = "\n--file ";

void unpack(std::string_view bytes, const Path& folder)
{
    constexpr int mostFiles = 40;
    std::filesystem::remove_all(folder);
    std::filesystem::create_directories(folder);
    for (int count = 0; count < mostFiles && bytes.starts_with(fileMark); ++count) {
        bytes.remove_prefix(fileMark.size());
        const std::string_view file = bytes.substr(0, bytes.find(fileMark));
        bytes.remove_prefix(file.size());
        const std::string_view name = file.substr(0, file.find('\n'));
        if (name.empty() || name.size() > 200 || name == file || name.starts_with('/')
            || name.find("..") != std::string_view::npos || name.find('\0') != std::string_view::npos)
            continue;
        std::error_code ignored;
        std::filesystem::create_directories((folder / name).parent_path(), ignored);
        std::ofstream(folder / name, std::ios::binary) << file.substr(name.size() + 1);
    }
}

} // namespace

/// The folder of any trainer. What opens must be checked and mapped, and its values must be read within their bounds.
void readInput(std::string_view bytes)
{
    const Path folder = fileWith({}, "empty").parent_path() / "run";
    unpack(bytes, folder);
    const ShardedModel model = openModel({folder});
    checkModel(model);
    if (!model.checkpoint)
        return;
    fileMapOf(model);
    OpenFiles files;
    for (const std::string& name : model.checkpoint->names) {
        const StoredTensor tensor = model.checkpoint->locate(name);
        if (std::ranges::count(tensor.shape, 0) > 0 || checkedProduct(tensor.shape) > 1 << 16)
            continue;
        std::string values(checkedProduct(tensor.shape) * tensor.dtype.bytes, '\0');
        readRegion(tensor, wholeRegion(tensor.shape), values, files);
    }
    checkChecksums(model);
}

} // namespace shardscope::fuzz
