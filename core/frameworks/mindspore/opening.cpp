#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/mindspore/assembly.h"
#include "core/frameworks/mindspore/file_choice.h"

#include <fmt/format.h>

#include "core/frameworks/configuration_choice.h"
#include "core/frameworks/configured_model.h"
#include "core/frameworks/mindspore/strategy_choice.h"
#include "core/frameworks/whole_tensors.h"
#include "core/model/description.h"
#include "core/model/names.h"
#include <algorithm>
#include <set>

namespace shardscope {
namespace {

/// A file without layouts says little about the job's size: this is the least that fits what it lists.
void takeSizeFromListings(ShardedModel& model, const MindSporeRun& run)
{
    model.provenance.layouts = LayoutSource::Unknown;
    const auto atLeast = [&](std::span<const Index> factors) {
        Index devices = 1;
        for (const Index factor : factors)
            devices = std::min(devices * std::clamp<Index>(factor, 1, limits::devices), limits::devices);
        model.stages.devicesEach = std::max(model.stages.devicesEach, devices);
    };
    for (const OperatorStrategy& op : run.operators) {
        std::ranges::for_each(op.strategy, atLeast);
        for (const OperatorLayout& layout : op.layouts) {
            const std::span sizes(layout.written.devMatrix);
            atLeast(layout.interleaved && !sizes.empty() ? sizes.first(sizes.size() - 1) : sizes);
        }
        model.stages.count = std::max(model.stages.count, std::clamp<Index>(op.stage, 0, limits::devices - 1) + 1);
    }
    for (const RankGroup& group : run.groups) {
        for (const Rank rank : group.ranks)
            atLeast(std::array{std::min(rank, limits::devices) + 1});
    }
}

void addRemarks(MindSporeRun& run, const std::vector<ReadFile>& files)
{
    const auto remark = [&](const auto& applies, Finding finding) {
        const auto file = std::ranges::find_if(files, applies, &ReadFile::content);
        if (file == files.end())
            return;
        finding.file = file->paths.front().string();
        run.remarks.push_back(std::move(finding));
    };
    remark([](const StrategyFile& file) { return file.lacksOptimizerFields; },
           {.code = "strategy-old",
            .severity = Severity::Warning,
            .message = "lacks the optimizer fields, as files of MindSpore 1.2.0 and earlier do. The converters can "
                       "read this file, but the compiler of later versions cannot",
            .remedy = "Compile again before you pass the file to strategy_ckpt_load_file."});
    remark([](const StrategyFile& file) { return file.saveCounter > 2; },
           {.code = "strategy-overwritten",
            .severity = Severity::Note,
            .message = "has a save counter above 2. Either the job loaded an earlier strategy, or a later compile "
                       "overwrote the file, for example for evaluation",
            .remedy = "Make sure that the file describes the graph that saved the weights."});
    const bool oneFolder = std::ranges::all_of(files, [&](const ReadFile& file) {
        return file.paths.front().parent_path() == files.front().paths.front().parent_path();
    });
    remark(
        [&](const StrategyFile& file) { return oneFolder && file.format != files.front().content.format; },
        {.code = "formats-mixed",
         .severity = Severity::Warning,
         .message = "has a different format from the files beside it. merge_pipeline_strategys refuses such a folder",
         .remedy = "Keep protobuf and JSON files in separate folders."});
    for (const ReadFile& file : files) {
        const bool json = file.content.format == StrategyFormat::Json;
        if (file.content.format != StrategyFormat::Metadata && json != (file.paths.front().extension() == ".json"))
            run.remarks.push_back(
                {.code = "suffix-wrong",
                 .severity = Severity::Warning,
                 .file = file.paths.front().string(),
                 .message = fmt::format(
                     "is {}, but its suffix says otherwise. MindSpore trusts the suffix, and fails to read the file",
                     json ? "JSON" : "protobuf"),
                 .remedy = fmt::format("Rename it to end in {}.", json ? ".json" : ".ckpt")});
    }
}

void assemble(ShardedModel& model, std::vector<ReadFile> files, const Progress& progress)
{
    MindSporeRun run{.format = files.front().content.format, .serves = files.front().content.ofInference};
    std::vector<ReadFile> withLayouts;
    std::vector<OperatorStrategy> graphOperators;
    std::set<RankGroup> groups;
    for (ReadFile& file : files) {
        model.files.insert(model.files.end(), file.paths.begin(), file.paths.end());
        for (Finding& finding : file.content.findings) {
            finding.file = file.paths.front().string();
            addRemedy(finding);
            model.findings.push_back(std::move(finding));
        }
        groups.insert(file.content.groups.begin(), file.content.groups.end());
        if (!file.content.layouts.empty())
            withLayouts.push_back(std::move(file));
        else if (file.content.format == StrategyFormat::Protobuf)
            model.findings.push_back(
                fileError(
                    file.paths.front(), "strategy-empty", "lists operators but no layouts",
                    "The file is cut short, or is from MindSpore 0.6 or earlier. Copy it again, or compile again.")
                    .finding);
        else
            std::ranges::move(file.content.operators, std::back_inserter(graphOperators));
    }
    run.groups.assign(groups.begin(), groups.end());
    std::ranges::sort(run.groups, {}, [](const RankGroup& group) { return std::tie(group.standIns, group.ranks); });
    if (!withLayouts.empty()) {
        addRemarks(run, withLayouts);
        assembleLayouts(model, run, std::move(withLayouts), progress);
    } else if (graphOperators.empty() && groups.empty()) {
        throw InputError(model.findings.back());
    }
    std::ranges::move(graphOperators, std::back_inserter(run.operators));
    sortByName(run.operators, progress);
    if (!std::ranges::is_sorted(run.operators, {}, &OperatorStrategy::stage))
        std::ranges::stable_sort(run.operators, {}, &OperatorStrategy::stage);
    if (model.parameters.empty())
        takeSizeFromListings(model, run);
    model.mindspore = std::make_shared<const MindSporeRun>(std::move(run));
}

void stripNames(ShardedModel& model, std::string_view prefix)
{
    for (Parameter& parameter : model.parameters)
        parameter.name = strippedName(parameter.name, prefix);
    sortByName(model.parameters);
    if (const auto twice = std::ranges::adjacent_find(model.parameters, {}, &Parameter::name);
        twice != model.parameters.end())
        throw fileError(model.path, "tensor-duplicate",
                        fmt::format("has two tensors that would both be called {} without the prefix", twice->name),
                        "Leave --strip-prefix out.");
}

/// Whether the weights at this path are meant as whole tensors, which need no strategy.
bool holdsWholeTensors(const Path& weights, const TrainingStep& step, const Progress& progress)
{
    const FileChoice choice = chooseFiles(weights, step, progress);
    return !choice.perRank && choice.wholeness != Wholeness::OneRank;
}

} // namespace

void attachWeights(ShardedModel& model, const OpenRequest& request, const Progress& progress)
{
    const Path& path = request.path;
    if (request.weights)
        return attachRankFiles(model, *request.weights, request, progress);
    try {
        if (const auto found = model.parameters.empty() ? std::nullopt : findWeights(path))
            attachRankFiles(model, *found, request, progress);
        else if (!request.step.empty())
            model.findings.push_back({.code = "option-unused",
                                      .severity = Severity::Warning,
                                      .file = path.string(),
                                      .message = "--step does not apply, because there are no weights",
                                      .remedy = "Pass their folder with --weights."});
    } catch (const InputError& error) {
        model.findings.push_back(error.finding);
        model.checkpointError = error.finding;
    }
}

ShardedModel openMindSporeRun(const OpenRequest& request, const Progress& progress)
{
    ShardedModel model{.path = request.path};
    const auto configuration = [&] { return chooseConfiguration(request, model); };
    if (const FileKind kind = kindOfFile(request.path); (kind == FileKind::Safetensors || kind == FileKind::WeightProto)
                                                        && !request.weights
                                                        && holdsWholeTensors(request.path, request.step, progress))
        return openWholeTensors(request, request.path, progress);

    try {
        assemble(model, readStrategyFiles(request, model.findings, progress), progress);
    } catch (const InputError& error) {
        if (error.finding.code != "strategy-not-found")
            throw;
        const std::optional<Path> weights = request.weights ? request.weights : findWeights(request.path);
        if (weights && !request.weights && holdsWholeTensors(*weights, request.step, progress))
            return openWholeTensors(request, *weights, progress);
        const std::shared_ptr<const Configuration> own = configuration();
        if (!own && !model.findings.empty()) {
            model.findings.front().severity = Severity::Error;
            throw InputError(model.findings.front());
        }
        if (!own || (weights && !own->job && !request.weights))
            throw;
        ShardedModel configured = openConfigured(request, own, progress);
        configured.findings.insert(configured.findings.end(), model.findings.begin(), model.findings.end());
        configured.setAside = model.setAside;
        return configured;
    }
    if (!request.stripPrefix.empty())
        stripNames(model, request.stripPrefix);
    applyEdits(model, request.edits);
    attachWeights(model, request, progress);
    describeModel(model, configuration(), model.mindspore->serves, progress);
    return model;
}

} // namespace shardscope
