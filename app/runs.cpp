#include "app/runs.h"

#include "core/base/text.h"
#include "core/frameworks/frameworks.h"

#include <fmt/format.h>

#include "core/base/cast.h"
#include "core/formats/file_kind.h"
#include "core/model/saved_values.h"
#include "core/repair/saved_strategy.h"
#include "core/report/finding_text.h"
#include "core/report/model_text.h"
#include <algorithm>
#include <array>
#include <ranges>

namespace shardscope {

TrainingStep stepArgument(const Arguments& arguments)
{
    const std::optional<std::string> text = arguments.text(stepOption);
    TrainingStep step = parseTrainingStep(text.value_or(""));
    if (text && step.empty())
        throw UsageError(
            fmt::format("--step takes a number such as 100, or an epoch and a step such as 2_100, not \"{}\"", *text));
    return step;
}

std::optional<Index> deviceCountArgument(const Arguments& arguments)
{
    const std::optional<Index> devices = arguments.integer(devicesOption);
    if (devices && (*devices < 1 || *devices > limits::devices))
        throw UsageError(fmt::format("--devices takes a number from 1 to {}", numberText(limits::devices)));
    return devices;
}

CodeSet codesArgument(const Arguments& arguments, const Option& option)
{
    CodeSet codes;
    for (const std::string& list : arguments.all(option)) {
        for (const auto part : std::views::split(list, ',')) {
            std::string code = lowerCase({part.begin(), part.end()});
            std::erase(code, ' ');
            if (!isFindingCode(code))
                throw UsageError(fmt::format("{} takes the code of a finding, such as cast-overflow, not \"{}\"",
                                             option.name, code));
            codes.insert(code);
        }
    }
    return codes;
}

OpenRequest openRequest(const Arguments& arguments, const Path& path)
{
    return {.path = path,
            .weights = arguments.text(weightsOption),
            .step = stepArgument(arguments),
            .config = arguments.text(configOption),
            .devices = deviceCountArgument(arguments),
            .stripPrefix = arguments.text(stripPrefixOption).value_or(""),
            .family = arguments.text(familyOption)};
}

std::shared_ptr<const ShardedModel> openSource(const Arguments& arguments)
{
    return std::make_shared<const ShardedModel>(
        openModel(openRequest(arguments, arguments.required(pathOption)), terminalProgress()));
}

std::shared_ptr<const ShardedModel> openSourceWithWeights(const Arguments& arguments)
{
    auto source = openSource(arguments);
    if (!source->checkpoint && !source->checkpointError)
        arguments.required(weightsOption);
    requireCheckpoint(*source);
    return source;
}

ShardedModel openTargetArgument(const Arguments& arguments, const Option& option, const ShardedModel& source)
{
    ShardedModel target = openTarget(arguments.required(option), source, terminalProgress());
    if (target.provenance.isByRules())
        printMessage(target.provenance.note);
    return target;
}

std::shared_ptr<const ModelPair> openPair(const Arguments& arguments, const Option& target)
{
    arguments.required(target);
    const auto source = openSource(arguments);
    return std::make_shared<const ModelPair>(
        source, std::make_shared<const ShardedModel>(openTargetArgument(arguments, target, *source)), TensorMapping(),
        terminalProgress());
}

TensorFilter filterArgument(const Arguments& arguments)
{
    return {arguments.all(excludeOption), arguments.has(weightsOnlyOption)};
}

std::optional<DType> castArgument(const Arguments& arguments)
{
    const std::optional<std::string> name = arguments.text(dtypeOption);
    const std::optional<DType> dtype = name ? findDType(*name) : std::nullopt;
    if (name && (!dtype || !isCastable(*dtype)))
        throw UsageError(fmt::format("--dtype takes bf16, f16, f32 or f64, not \"{}\"", *name));
    return dtype;
}

Path outputArgument(const Arguments& arguments, std::string_view suffix)
{
    constexpr auto formats = std::to_array<std::string_view>({".safetensors", ".ckpt", ".npy", ".npz", ".pt", ".pth",
                                                              ".pb", ".h5", ".pkl", ".json", ".yaml", ".csv", ".png",
                                                              ".svg", ".pdf", ".gif", ".ir", ".dot", ".onnx"});
    Path output = arguments.required(outputOption);
    refuseReplacingModelFile(output);
    if (const std::string given = lowerCase(output.extension().string());
        given != suffix && std::ranges::count(formats, given) > 0)
        throw UsageError(fmt::format("this command writes only {} files, but the output ends in {}", suffix, given));
    return output;
}

std::optional<Path> strategyOutputArgument(const Arguments& arguments)
{
    std::optional<Path> path = arguments.text(outputOption);
    if (path && !strategyFormatOf(*path))
        throw UsageError(fmt::format("MindSpore tells a strategy's format by its suffix, so the output must end in "
                                     ".ckpt or .json, but it is \"{}\"",
                                     path->string()));
    return path;
}

Json degreesMembers(const ShardedModel& model)
{
    return {{"degrees", model.degrees ? degreesJson(*model.degrees) : Json()},
            {"degrees_from", !model.degrees ? Json() : Json(model.job ? "config" : "inferred")}};
}

void printInputs(const ShardedModel& source, const ShardedModel* target)
{
    printLine("Read:");
    printLine((target ? "  Source: " : "  ") + inputsText(source));
    if (!source.provenance.choices.empty())
        printLine("  " + source.provenance.choices);
    if (target)
        printLine("  Target: " + inputsText(*target));
}

Json inputsJson(const ShardedModel& source, const ShardedModel* target)
{
    const auto sideJson = [](const ShardedModel& model) {
        const Checkpoint* saved = model.checkpoint.get();
        Json side{{"strategy", strategyPlaces(model)},
                  {"config", model.configuration ? Json(model.configuration->path().string()) : Json()},
                  {"weights", saved ? Json(saved->path.string()) : Json()},
                  {"step", saved && !saved->step.empty() ? Json(saved->step) : Json()},
                  {"not_read", Json::array()}};
        if (saved) {
            for (const Path& path : saved->unread)
                side["not_read"].push_back(path.string());
        }
        return side;
    };
    return {{"source", sideJson(source)}, {"target", target ? sideJson(*target) : Json()}};
}

void printResult(const Arguments& arguments, const CheckResult& result, const ShardedModel& source,
                 const ShardedModel* target, const std::string& verdict, const Json& extra)
{
    if (arguments.has(jsonOption)) {
        beginAnswer().members(extra).members({{"inputs", inputsJson(source, target)},
                                              {"excluded", result.excluded},
                                              {"allowed", allowedCodesIn(result.findings)},
                                              {"not_checked", result.notChecked}});
        return endAnswer(result.findings);
    }
    constexpr Index shownPerCode = 8;
    std::map<std::string, Index> perCode;
    for (const Finding& finding : result.findings) {
        if (++perCode[finding.code] > shownPerCode)
            continue;
        std::ranges::for_each(findingLines(finding), printLine);
        printLine();
    }
    for (const auto& [code, count] : perCode) {
        if (count > shownPerCode) {
            printLine(
                fmt::format("… and {} more [{}]. --json lists them all.", numberText(count - shownPerCode), code));
            printLine();
        }
    }
    printInputs(source, target);
    if (!result.notChecked.empty())
        printLine("Not checked:");
    for (const std::string& sentence : result.notChecked)
        printLine("  " + sentence);
    const auto count = [&](Severity severity) {
        return countText(std::ranges::count(result.findings, severity, &Finding::severity), nameOf(severity));
    };
    printLine();
    printLine(fmt::format("{}, {}, {}. {}", count(Severity::Error), count(Severity::Warning), count(Severity::Note),
                          verdict));
    if (const std::string allowed = allowedText(result.findings); !allowed.empty())
        printLine(allowed);
}

} // namespace shardscope
