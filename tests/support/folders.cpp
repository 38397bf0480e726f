#include "tests/support/folders.h"
#include "core/base/json.h"
#include "core/formats/weight_writer.h"

#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/weight_file.h"
#include "tests/support/support.h"

namespace shardscope::test {
namespace {

std::vector<Path> pathsBelow(const Path& path)
{
    if (!std::filesystem::is_directory(path))
        return {path};
    std::vector<Path> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
        if (entry.is_regular_file())
            paths.push_back(entry.path());
    }
    return paths;
}

} // namespace

std::map<std::string, std::string> filesIn(const Path& folder)
{
    std::map<std::string, std::string> files;
    for (const Path& path : pathsBelow(folder))
        files[path.lexically_relative(folder).string()] = readText(path);
    return files;
}

std::map<std::string, std::string> tensorsIn(const Path& path)
{
    std::map<std::string, std::string> tensors;
    for (const Path& file : pathsBelow(path)) {
        if (const FileKind kind = kindOfFile(file); kind != FileKind::Safetensors && kind != FileKind::WeightProto)
            continue;
        const std::string folder = file.parent_path().filename().string();
        for (const WeightFile weights = WeightReader().read(file);
             const TensorRecord& tensor : weights.header->tensors) {
            std::string bytes(lengthOf(tensor.extents), '\0');
            readExtents(InputFile(file), tensor.extents, 0, bytes);
            tensors[(folder.starts_with("rank_") ? folder : "") + '/' + std::string(tensor.name)] =
                std::string(tensor.type().name) + listText(tensor.shape()) + bytes;
        }
    }
    return tensors;
}

Path writeModel(const Path& folder, std::string_view config, const std::map<std::string, std::string>& tensors)
{
    std::vector<TensorToWrite> records;
    for (const auto& [name, text] : tensors) {
        const std::size_t bracket = text.find('[');
        records.push_back({.name = std::string_view(name).substr(1),
                           .dtype = parseDType(text.substr(0, bracket)),
                           .shape = jsonIntegers(parseJson(text.substr(bracket, text.find(']') + 1 - bracket)), name)});
    }
    const WeightFileLayout layout = layOutWeightFile(Container::Safetensors, records, "pt");
    std::string bytes = layout.frames.front().bytes;
    bytes.resize(layout.size);
    for (const auto& [name, text] : tensors)
        std::ranges::copy(text.substr(text.find(']') + 1),
                          &bytes[layout.recordOf(name.substr(1)).extents.front().begin]);
    std::filesystem::create_directories(folder);
    writeFile(folder / "model.safetensors", bytes);
    writeFile(folder / "config.json", config);
    return folder;
}

std::string firstDifference(const std::map<std::string, std::string>& left,
                            const std::map<std::string, std::string>& right)
{
    const auto [ours, theirs] = std::ranges::mismatch(left, right);
    if (ours == left.end())
        return theirs == right.end() ? "" : theirs->first;
    return theirs == right.end() ? ours->first : std::min(ours->first, theirs->first);
}

} // namespace shardscope::test
