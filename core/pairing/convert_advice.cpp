#include "core/pairing/convert_advice.h"
#include "core/base/text.h"
#include "core/checkpoint/checkpoint.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// Findings about what MindSpore's own tools cannot do, or get wrong.
constexpr auto solvedByConvert = std::to_array<std::string_view>(
    {"convert-axis-order", "convert-field", "convert-manual-split", "convert-device-counts", "convert-opt-shard",
     "convert-single-device-stages", "convert-inexpressible", "map-flattened", "weights-whole", "gradients-unsharded",
     "redundancy-removed", "step-not-newest", "containers-mixed"});

/// Their own remedies explain the cause, so they become part of the message.
constexpr auto explainedByRemedy =
    std::to_array<std::string_view>({"row-order-differs", "rows-reordered", "values-misplaced", "values-differ"});

bool isForInference(const ShardedModel* model)
{
    return model && model->architecture && model->architecture->form == Form::Inference;
}

std::string convertCommand(const ShardedModel& source, const ShardedModel* target)
{
    std::vector<std::string> words{"shardscope", "convert"};
    words.insert(words.end(), source.arguments.begin(), source.arguments.end());
    if (!source.checkpoint && std::ranges::count(words, "--weights") == 0)
        words.insert(words.end(), {"--weights", "FOLDER_OF_WEIGHTS"});
    std::string word = target ? target->path.string() : "merged";
    if (isForInference(target))
        word = "unified";
    words.insert(words.end(), {"--target", word, "-o", freeOutputFolder(source, target).string()});
    return shellLine(words);
}

} // namespace

std::vector<Path> inputFoldersOf(const ShardedModel& model)
{
    std::vector<Path> folders;
    for (const Path& path :
         {model.arguments.empty() ? Path() : model.path, model.checkpoint ? model.checkpoint->path : Path()}) {
        if (isFolder(path))
            folders.push_back(path);
    }
    return folders;
}

Path freeOutputFolder(const ShardedModel& source, const ShardedModel* target)
{
    std::vector<Path> inputs = inputFoldersOf(source);
    std::ranges::copy(target ? inputFoldersOf(*target) : std::vector<Path>(), std::back_inserter(inputs));
    Path parent;
    for (int up = 0;
         up < 64 && std::ranges::any_of(inputs, [&](const Path& input) { return liesIn(parent / ".", input); }); ++up)
        parent /= "..";
    std::error_code ignored;
    Path folder = parent / "converted";
    for (int number = 2; std::filesystem::exists(folder, ignored); ++number)
        folder = parent / fmt::format("converted-{}", number);
    return folder;
}

std::string shellLine(const std::vector<std::string>& words)
{
    std::vector<std::string> quoted;
    for (const std::string& word : words) {
        const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
            return letter > 127 || std::isalnum(letter) != 0
                   || std::string_view("_-+=,./:@").find(letter) != std::string_view::npos;
        });
        std::string text;
        for (const char letter : word)
            text += letter == '\'' ? R"('\'')" : std::string(1, letter);
        quoted.push_back(plain ? text : '\'' + text + '\'');
    }
    return fmt::format("{}", fmt::join(quoted, " "));
}

void offerConvert(std::span<Finding> findings, const ShardedModel& source, const ShardedModel* target)
{
    // A command would read the files, which lack the edits.
    if (source.arguments.empty() || !source.changes.empty() || (target && !target->changes.empty()))
        return;
    std::string command;
    for (Finding& finding : findings) {
        const bool explained = std::ranges::count(explainedByRemedy, finding.code) > 0
                               && finding.severity == Severity::Error && !isForInference(&source);
        if (finding.remedyIsCommand || (!explained && std::ranges::count(solvedByConvert, finding.code) == 0))
            continue;
        if (explained)
            finding.message += ". " + finding.remedy.substr(0, finding.remedy.size() - 1);
        command = command.empty() ? convertCommand(source, target) : command;
        finding.remedy = command;
        finding.remedyIsCommand = true;
    }
}

} // namespace shardscope
