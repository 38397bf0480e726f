#include "core/frameworks/completeness.h"

#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/checkpoint_formats.h"
#include "core/frameworks/numbered_name.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>

namespace shardscope {
namespace {

namespace fs = std::filesystem;

/// What weights of another format mean for those that were read in the same folder.
enum class Beside {
    Copy, ///< the same model again, which loaders pass over
    Shards, ///< a checkpoint of its own, which a job would resume from
    Change, ///< loaders apply it to the weights
};

struct WeightFormat {
    std::vector<const char*> patterns;
    std::string_view title;
    std::string_view remedy;
    Beside beside = Beside::Copy;

    bool operator<(const WeightFormat& other) const { return title < other.title; }
};

constexpr std::string_view openIt = "Open the folder of these files, and pass the configuration with --config.";
constexpr std::string_view saveAgain = "Load the model with the library that saved it, and save it as safetensors.";

/// The first row that matches a file decides. Patterns are in lower case.
const std::vector<WeightFormat> weightFormats{
    {{"training_args.bin", "rng_state*", "random_states*", "scheduler.*", "scaler.pt", "optimizer.*"}},
    {{"adapter_model.*"},
     "a PEFT adapter",
     "Merge the adapter into its model with PEFT's merge_and_unload, and save that.",
     Beside::Change},
    {{"*_model_states.pt", "*_optim_states.pt"}, "DeepSpeed", openIt, Beside::Shards},
    {{"*.safetensors", "*.ckpt"}, "safetensors or .ckpt", openIt},
    {{"pytorch_model*.bin*", "*pytorch_model.bin", "*.pt", "*.pth"}, "torch.save", saveAgain},
    {{"*.gguf"}, "GGUF", saveAgain},
    {{"*.onnx"}, "ONNX", saveAgain},
    {{"*.h5", "*.keras"}, "Keras", saveAgain},
    {{"*.msgpack"}, "Flax", saveAgain},
    {{"_checkpoint_metadata", "manifest.ocdbt"}, "Orbax", openIt},
    {{"*.npz", "*.pdparams", "*.nemo", "*.mindir"}, "another library", saveAgain},
};

/// None if the file holds no weights.
std::optional<WeightFormat> weightFormatOf(const Path& file)
{
    const std::string name = lowerCase(file.filename().string());
    const auto format = std::ranges::find_if(weightFormats, [&](const WeightFormat& each) {
        return std::ranges::any_of(each.patterns,
                                   [&](const char* pattern) { return ::fnmatch(pattern, name.c_str(), 0) == 0; });
    });
    if (format == weightFormats.end()) {
        const CheckpointFormat* known = formatAmong({&file, 1});
        if (!known)
            return std::nullopt;
        return WeightFormat{.title = known->title, .remedy = openIt, .beside = Beside::Shards};
    }
    // Strategies end in .ckpt too.
    if (format->title.empty() || (name.ends_with(".ckpt") && kindOfFile(file) != FileKind::WeightProto))
        return std::nullopt;
    return *format;
}

/// The files in a folder and `depth` levels below it, but not all of a huge tree.
std::vector<Path> filesBelow(const Path& folder, int depth)
{
    constexpr std::size_t most = 50'000;
    std::vector<Path> files;
    std::size_t seen = 0;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(
             folder, fs::directory_options::skip_permission_denied | fs::directory_options::follow_directory_symlink,
             error);
         !error && entry != fs::recursive_directory_iterator() && ++seen < most; entry.increment(error)) {
        std::error_code ignored;
        if (!entry->is_directory(ignored))
            files.push_back(entry->path());
        else if (entry.depth() >= depth || entry->path().filename().string().starts_with('.'))
            entry.disable_recursion_pending();
    }
    std::ranges::sort(files);
    return files;
}

Finding missingFiles(const Path& folder, const std::vector<std::string>& names, std::string_view witness)
{
    return {
        .code = "file-missing",
        .file = folder.string(),
        .message = fmt::format("lacks {} that {}: {}", countText(std::ssize(names), "file"), witness, someOf(names)),
        .remedy = "Copy or download the missing files. If the folder was converted in parts, run the missing parts."};
}

std::vector<std::string> absentAmong(const Path& folder, const std::set<std::string>& names)
{
    std::vector<std::string> absent;
    std::ranges::copy_if(names, std::back_inserter(absent),
                         [&](const std::string& name) { return stampOf(folder / name) == FileStamp(); });
    return absent;
}

/// A folder that has no weights may still have the list of them.
std::optional<Finding> listWithoutFiles(const Path& folder)
{
    for (const Path& file : listFolder(folder).files) {
        const std::string name = lowerCase(file.filename().string());
        if (name == recordName || name == "param_name_map.json" || name.ends_with(".index.json"))
            return Finding{.code = "file-missing",
                           .file = file.string(),
                           .message = "lists weight files, but none of them is in the folder",
                           .remedy = "Copy or download the weight files."};
    }
    return std::nullopt;
}

} // namespace

std::vector<Finding> takeRecord(Checkpoint& checkpoint)
{
    std::error_code ignored;
    const Path own = fs::absolute(checkpoint.path, ignored).lexically_normal();
    // The deepest file of an output is checkpoint/rank_N/FILE.
    Path root = own.has_filename() ? own : own.parent_path();
    for (int level = 0; level < 3 && stampOf(root / recordName) == FileStamp(); ++level)
        root = root.parent_path();
    if (stampOf(root / recordName) == FileStamp())
        return {};
    const Path folder = (checkpoint.path / root.lexically_relative(own)).lexically_normal();
    Record record = readRecord(folder / recordName);
    // A job that resumed from the output may have saved newer files into it.
    if (std::ranges::any_of(checkpoint.files, [&](const Path& file) {
            return !record.weightFiles.contains(
                fs::absolute(file, ignored).lexically_normal().lexically_relative(root));
        }))
        return {};

    std::vector<Finding> findings;
    std::vector<std::string> absent = absentAmong(folder, record.weightFiles);
    std::erase_if(absent, [&](const std::string& name) {
        return std::ranges::count(checkpoint.unreadable, checkpoint.path / name) > 0;
    });
    if (!absent.empty())
        findings.push_back(missingFiles(folder, absent, "its record lists"));
    absent = absentAmong(folder, record.otherFiles);
    if (!absent.empty())
        findings.emplace_back(missingFiles(folder, absent, "its record lists")).severity = Severity::Warning;
    if (!record.doubts.empty())
        findings.push_back({.code = "output-doubtful",
                            .severity = Severity::Warning,
                            .file = (folder / recordName).string(),
                            .message = fmt::format("says that the conversion was allowed to go past {}",
                                                   fmt::join(record.doubts, ", ")),
                            .remedy = "If that was not meant, convert the original again."});
    checkpoint.recordPath = folder / recordName;
    checkpoint.record = std::make_shared<const Record>(std::move(record));
    return findings;
}

std::optional<Finding> missingNumberedFiles(const Path& folder, std::span<const Path> files)
{
    // For each series of files, the numbers that are there.
    std::map<std::pair<std::string, Index>, std::set<Index>> series;
    for (const Path& file : files) {
        const NumberedName name(file);
        if (name.pattern.ends_with("-#-of-#"))
            series[{name.pattern, name.numbers.back()}].insert(name.numbers.rbegin()[1]);
        else if (name.pattern == "part#")
            series[{name.pattern, 0}].insert(name.numbers[0]);
    }
    std::vector<std::string> absent;
    for (const auto& [kind, numbers] : series) {
        const Index total = kind.second;
        const Index first = total == 0 || numbers.contains(0) ? 0 : 1;
        const Index last = std::min(std::max(*numbers.rbegin(), total - 1 + first), limits::devices);
        for (Index number = first; number <= last; ++number) {
            if (!numbers.contains(number))
                absent.push_back(total == 0 ? fmt::format("part{}", number)
                                            : fmt::format("{:05}-of-{:05}", number, total));
        }
    }
    if (absent.empty())
        return std::nullopt;
    return missingFiles(folder, absent, "the names of its other files call for");
}

bool hasMindSporeFiles(const Path& folder)
{
    return std::ranges::any_of(filesBelow(folder, 2), [](const Path& file) {
        return file.extension() == ".ckpt" || file.extension() == ".ir"
               || file.parent_path().filename().string().starts_with("rank_");
    });
}

void reportUnreadWeights(ShardedModel& model, const Path& folder)
{
    if (model.checkpointError)
        return;
    const Checkpoint* read = model.checkpoint.get();
    std::set<Path> known(model.files.begin(), model.files.end());
    if (read) {
        known.insert(read->files.begin(), read->files.end());
        known.insert(read->unreadable.begin(), read->unreadable.end());
    }
    // The other steps of a run are listed as such.
    const auto isOwn = [&](const Path& file) {
        return known.contains(file)
               || (read
                   && (read->stamps.contains(file) || (read->path != folder && file.parent_path() == read->path)
                       || (!read->steps.empty() && std::ranges::count(read->unread, file.parent_path()) > 0)));
    };
    std::map<WeightFormat, std::vector<std::string>> unread;
    for (const Path& file : filesBelow(folder, read ? 1 : 3)) {
        const std::optional<WeightFormat> format = isOwn(file) ? std::nullopt : weightFormatOf(file);
        const bool atTop = file.parent_path() / "" == folder / "";
        if (format && (!read || format->beside == (atTop ? Beside::Change : Beside::Shards)))
            unread[*format].push_back(file.lexically_relative(folder).string());
    }
    for (const auto& [format, names] : unread) {
        Finding& finding = model.findings.emplace_back(
            Finding{.code = "weights-unread",
                    .severity = read && format.beside == Beside::Change ? Severity::Error : Severity::Warning,
                    .file = folder.string(),
                    .message = fmt::format("has weights that were not read, in the format of {}: {}", format.title,
                                           someOf(names)),
                    .remedy = std::string(format.remedy)});
        if (!read && !model.checkpointError)
            model.checkpointError.emplace(finding).severity = Severity::Error;
    }
    if (!read && unread.empty()) {
        model.checkpointError = listWithoutFiles(folder);
        if (model.checkpointError)
            model.findings.push_back(*model.checkpointError);
    }
}

} // namespace shardscope
