#include "app/runs.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/model/names.h"
#include "core/report/convert_report.h"
#include <fmt/format.h>

namespace shardscope {
namespace {

const Option formatOption{"--format", "NAME", "The kind of weight files: safetensors, which is the default, or ckpt"};
const Option partOption{"--part", "I/N", "Write only the I-th of N shares of the files, counted from 0"};
const Option loraAlphaOption{"--lora-alpha", "N", "The lora_alpha of the source's LoRA adapter, if no file gives it"};
const Option loraRankOption{"--lora-rank", "N", "The rank of that adapter. It is compared with the tensors"};
const Option dryRunOption{"--dry-run", "", "Check everything and list the files, but write nothing"};
const Option noVerifyOption{"--no-verify", "", "Do not read the output back"};

AskedAdapter adapterArgument(const Arguments& arguments)
{
    AskedAdapter asked{arguments.integer(loraRankOption)};
    if (const std::optional<std::string> text = arguments.text(loraAlphaOption)) {
        const Json alpha = Json::parse(*text, nullptr, false);
        if (!alpha.is_number() || alpha <= 0)
            throw UsageError(fmt::format("--lora-alpha takes a positive number, not \"{}\"", *text));
        asked.alpha = alpha.get<double>();
    }
    return asked;
}

std::optional<OutputPart> partArgument(const Arguments& arguments)
{
    const std::optional<std::string> text = arguments.text(partOption);
    if (!text)
        return std::nullopt;
    std::string digits = *text;
    std::erase(digits, ' ');
    const std::size_t slash = std::min(digits.find('/'), digits.size());
    const std::optional<Index> number = numberIn(std::string_view(digits).substr(0, slash));
    const std::optional<Index> count = numberIn(std::string_view(digits).substr(std::min(slash + 1, digits.size())));
    if (!number || !count || *number >= *count)
        throw UsageError(fmt::format(
            "--part takes I/N, where I is from 0 to N - 1, not \"{}\". The four parts of 4 are 0/4 to 3/4", *text));
    return OutputPart{*number, *count};
}

Json filesJson(const std::vector<FileSize>& files)
{
    Json list = Json::array();
    for (const auto& [file, bytes] : files)
        list.push_back({{"file", file.string()}, {"bytes", bytes}});
    return list;
}

void printFiles(std::string_view title, const std::vector<FileSize>& files)
{
    if (files.empty())
        return;
    std::vector<std::vector<std::string>> rows;
    rows.reserve(files.size());
    for (const auto& [file, bytes] : files)
        rows.push_back({"  " + bytesText(bytes), file.string()});
    printLine(title);
    printColumns(rows);
    printLine();
}

ExitStatus runConvert(const Arguments& arguments)
{
    arguments.required(targetOption);
    const ConvertOptions options{.folder = arguments.required(outputOption),
                                 .container = arguments.choice(formatOption, {"safetensors", "ckpt"}) == "ckpt"
                                                  ? Container::Ckpt
                                                  : Container::Safetensors,
                                 .dtype = castArgument(arguments),
                                 .filter = filterArgument(arguments),
                                 .adapter = adapterArgument(arguments),
                                 .part = partArgument(arguments),
                                 .verifies = !arguments.has(noVerifyOption),
                                 .allowed = codesArgument(arguments, allowOption)};
    if (options.folder.empty())
        throw UsageError("--output takes the name of a new folder");
    const bool dry = arguments.has(dryRunOption);
    const auto source = openSourceWithWeights(arguments);
    returnFreedMemory();
    const ConvertPlan plan =
        planConversion(source, openTargetArgument(arguments, targetOption, *source), options, terminalProgress());
    if (!arguments.has(jsonOption) && !hasErrors(plan.result.findings)) {
        printFacts(convertSummary(plan));
        printLine();
        if (dry) {
            printFiles("Weight files to read:", plan.reads);
            printFiles("Other files to read:", plan.descriptions);
            printFiles("Files to write:", plan.writes);
        }
        flushOutput();
    }

    const ConvertOutcome outcome = dry ? ConvertOutcome{plan.result} : runConversion(plan, terminalProgress());
    printResult(arguments, outcome.result, *source, plan.target.get(),
                (dry ? "This was a dry run. " : "") + convertVerdict(plan, outcome),
                {{"reads", filesJson(plan.reads)},
                 {"also_reads", filesJson(plan.descriptions)},
                 {"writes", filesJson(plan.writes)},
                 {"left_out", plan.leftOut},
                 {"tensors", plan.tensors},
                 {"written", outcome.written},
                 {"verified", outcome.verified}});
    return statusOf(outcome.result.findings);
}

const bool convertRegistered = registerCommand({
    .name = "convert",
    .summary = "Write a checkpoint for other devices, or as whole tensors for MindFormers or Hugging Face",
    .options = withSourceOptions(
        {pathOption, targetOption,
         Option{outputOption.name, "DIR", "The folder to write. It must be new or empty, unless parts share it"},
         formatOption, described(dtypeOption, "Cast floating-point weights to bf16, f16, f32 or f64"),
         weightsOnlyOption, excludeOption, loraAlphaOption, loraRankOption, partOption, dryRunOption, noVerifyOption,
         allowOption, jsonOption}),
    .run = runConvert,
});

} // namespace

} // namespace shardscope
