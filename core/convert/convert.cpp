#include "core/convert/convert.h"
#include "core/base/natural_order.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/check/context.h"
#include "core/check/output_config.h"
#include "core/convert/destination.h"
#include "core/convert/model_files.h"
#include "core/convert/output_record.h"
#include "core/convert/saving.h"
#include "core/convert/source_files.h"
#include "core/convert/tensor_choice.h"
#include "core/convert/weight_files.h"
#include "core/frameworks/mindspore/run.h"
#include "core/model/finding_list.h"
#include "core/model/saved_values.h"
#include "core/pairing/convert_advice.h"
#include "core/pairing/forms.h"
#include "core/pairing/layout_change.h"
#include "core/targets/targets.h"
#include <algorithm>
#include <chrono>
#include <fmt/format.h>

namespace shardscope {
namespace {

void refuseUnwritableTarget(const ShardedModel& target, const ConvertOptions& options)
{
    const OutputForm form = outputFormOf(target);
    const bool serves = target.architecture ? target.architecture->form == Form::Inference
                                            : target.mindspore && target.mindspore->serves;
    if (target.provenance.listsSlices())
        throw fileError(target.path, "target-unwritable",
                        "is a checkpoint of PyTorch, whose formats Shardscope does not write",
                        "Pass --target hf or --target merged. PyTorch can load whole tensors onto any mesh.");
    if (form == OutputForm::Ranks && !target.provenance.plan.empty())
        throw fileError(
            target.path, "target-unwritable",
            fmt::format("is laid out by {}, which cuts whole tensors while it loads them", target.provenance.plan),
            "Pass --target hf.");
    if (serves)
        throw fileError(target.path, "target-unwritable",
                        "has inference tiles, which Shardscope does not write because nothing loads them. MindFormers' "
                        "inference loads whole Hugging Face or unified tensors, and cuts and reorders them itself",
                        "Pass --target hf or --target unified.");
    if (form == OutputForm::HuggingFace && options.container != Container::Safetensors)
        throw fileError(target.path, "target-unwritable", "is a Hugging Face folder, which has only safetensors",
                        "Leave --format ckpt out.");
    if (form == OutputForm::HuggingFace && !target.configuration)
        throw fileError(target.path, "config-incomplete", "has no config.json",
                        "Pass --target hf, and the model's config.json with --config.");
}

/// What is wrong with the source's data. A part that needs only some files ignores the others.
std::vector<Finding> sourceFindings(const ShardedModel& source, const std::set<std::string_view>* involved,
                                    const Progress& progress)
{
    std::vector<Finding> findings = checkData(source, progress);
    if (!involved)
        return findings;
    std::erase_if(findings, [&](const Finding& finding) {
        return finding.code == "rank-file-missing" || finding.code == "slice-missing" || finding.code == "file-missing"
               || (finding.parameters.empty()
                   && std::ranges::count(source.checkpoint->unreadable, Path(finding.file)) > 0);
    });
    dropTensors(findings, [&](const std::string& name) { return !involved->contains(name); });
    return findings;
}

std::vector<FileSize> sizesOf(const std::set<Path>& files)
{
    std::vector<FileSize> sizes;
    sizes.reserve(files.size());
    for (const Path& file : files)
        sizes.push_back({file, stampOf(file).size});
    std::ranges::sort(sizes, naturalLess, [](const FileSize& size) -> std::string_view { return size.file.native(); });
    return sizes;
}

void listFiles(ConvertPlan& plan)
{
    std::set<Path> files;
    for (const Path* file : plan.sourceFiles)
        files.insert(*file);
    plan.reads = sizesOf(files);
    files.clear();
    for (const ShardedModel* side : {plan.source.get(), plan.target.get()}) {
        files.insert(side->files.begin(), side->files.end());
        if (side->configuration)
            files.insert(side->configuration->files.begin(), side->configuration->files.end());
    }
    files.insert({plan.source->checkpoint->index, plan.source->checkpoint->recordPath});
    files.erase(Path());
    for (const auto& [name, file] : plan.companions.files)
        files.insert(file);
    plan.descriptions = sizesOf(files);

    const Output& output = plan.output;
    for (Index file = output.share.begin; file < output.share.end; ++file)
        plan.writes.push_back(
            {plan.options.folder / output.weightFiles[file].name, output.weightFiles[file].layout->size});
    for (const SmallOutput& file : output.smallFiles) {
        if (output.writes(file.with))
            plan.writes.push_back({plan.options.folder / file.name, std::ssize(file.text)});
    }
    if (!plan.writes.empty())
        plan.writes.push_back({plan.options.folder / recordName, std::ssize(recordText(plan.record))});
    plan.tensors =
        std::ranges::count_if(output.tensors, [&](const OutputTensor& tensor) { return output.writes(tensor); });
}

void checkFolder(const ConvertPlan& plan)
{
    std::vector<Path> inputs = inputFoldersOf(*plan.source);
    std::ranges::copy(inputFoldersOf(*plan.target), std::back_inserter(inputs));
    checkDestination(plan.options, plan.output, plan.record, inputs);
    // An input that was given as one file may lie in the folder that parts share.
    std::vector<Path> files = plan.source->checkpoint->files;
    std::ranges::transform(plan.descriptions, std::back_inserter(files), &FileSize::file);
    for (const FileSize& written : plan.writes)
        refuseOverwriting(written.file, files);
    checkFreeSpace(plan.options.folder, bytesOf(plan.writes), std::ssize(plan.writes));
}

void layOut(ConvertPlan& plan, ShardedModel target, std::string config, bool selective, const Progress& progress)
{
    const ShardedModel& source = *plan.source;
    if (plan.output.tensors.empty() && !plan.options.part)
        throw fileError(source.path, "nothing-to-write", "has no tensor left to write", "Exclude fewer tensors.");
    arrangeOutput(plan.output, target, plan.options.part.value_or(OutputPart()), epochAndStepOf(source));
    addModelFiles(plan, std::move(config));
    plan.record = recordOf(plan, target);
    // The headers need that memory.
    target.parameters = std::vector<Parameter>();
    returnFreedMemory();
    plan.output.layOutFiles(outputFormOf(target));
    returnFreedMemory();
    plan.sourceFiles = takeCounters(plan.output, source, plan.mapping);
    if (selective)
        addNeededFiles(plan.sourceFiles, plan.output, source, plan.mapping, progress);
    if (!selective) {
        for (const Path& file : source.checkpoint->files)
            plan.sourceFiles.insert(&file);
    }
    listFiles(plan);
    checkFolder(plan);
}

void warnOfUncastWeights(ConvertPlan& plan)
{
    if (!plan.options.dtype)
        return;
    std::set<std::string_view> weights;
    for (const auto& [scale, weight] : scalesOf(*plan.source))
        weights.insert(weight);
    if (!weights.empty())
        plan.result.findings.push_back(
            {.code = "option-unused",
             .severity = Severity::Warning,
             .file = plan.source->path.string(),
             .parameters = {weights.begin(), weights.end()},
             .message = "--dtype does not apply to quantized weights. They and their scales stay exactly as they are",
             .remedy = "For a model without quantization, load it in transformers and save it dequantized."});
}

void listLimits(ConvertPlan& plan)
{
    const Checkpoint& checkpoint = *plan.source->checkpoint;
    std::vector<std::string>& limits = plan.result.notChecked;
    std::vector<Path> copied;
    std::ranges::copy(std::views::values(plan.companions.files), std::back_inserter(copied));
    if (std::ranges::count(plan.output.smallFiles, Path(adapterFolder) / adapterConfigName, &SmallOutput::name) > 0)
        copied.push_back(adapterSettingsOf(*plan.source).value_or(Path()));
    listUnreadFiles(checkpoint, limits, copied);
    if (const std::optional<std::string> doubt = rowOrderDoubt(*plan.source, *plan.target))
        limits.push_back(*doubt);
    if (plan.target->architecture && plan.target->architecture->head == Head::Unknown)
        limits.emplace_back("Whether the tensors of the model's head are those that its class expects.");
    if (outputFormOf(*plan.target) == OutputForm::HuggingFace && !plan.target->architecture)
        limits.push_back(
            fmt::format("Whether the tensors have the names and shapes that transformers expects for {:.60}.",
                        plan.target->configuration->modelType));
    if (plan.target->wholeKind == WholeKind::Unified && !plan.target->architecture)
        limits.emplace_back("Whether MindFormers knows the tensors' names. The model's family is unknown, so the "
                            "tensors keep the names that they have.");
    if (plan.target->provenance.isByRules())
        limits.emplace_back("Whether the compiler would choose the predicted layouts of the target.");
    if (plan.options.part)
        limits.emplace_back("The other parts, and the source files that only they need. When all parts are done, run "
                            "\"shardscope check\" on the output.");
    if (!plan.options.verifies)
        limits.emplace_back(
            "The written values, and the replicas and checksums of the source. --no-verify skips them.");
}

/// Returns only if everything is published, or verifying has found an error.
void writeOutput(const ConvertPlan& plan, std::vector<Finding>& findings, const Progress& progress)
{
    const Output& output = plan.output;
    const auto passes = [&](std::vector<Finding> found) {
        std::ranges::move(found, std::back_inserter(findings));
        allowErrors(findings, plan.options.allowed);
        return !hasErrors(findings);
    };
    // Time may have passed since the plan was made.
    checkFolder(plan);
    // Where no slice has a replica, only a checksum can show a flipped bit.
    if (plan.options.verifies && !passes(checkChecksums(*plan.source, progress, &plan.sourceFiles).findings))
        return;
    ScratchFolder scratch(plan.options);
    for (Index file = output.share.begin; file < output.share.end; ++file)
        scratch.create(output.weightFiles[file].name);
    if (!passes(writeWeightFiles(plan, UnfinishedFiles(output, scratch.path(), plan.options.folder), progress)))
        return;
    for (const Path* file : plan.sourceFiles)
        plan.source->checkpoint->requireUnchanged(*file, stampOf(*file));
    for (const SmallOutput& small : progress.over("Flushing to the disk", output.smallFiles)) {
        if (!output.writes(small.with))
            continue;
        const OutputFile file = scratch.create(small.name);
        file.write(0, small.text);
        file.flush();
    }
    progress.report("Renaming", 1, 1);
    scratch.publish(plan.record);
}

} // namespace

Total bytesOf(std::span<const FileSize> files)
{
    Total bytes = 0;
    for (const FileSize& file : files)
        bytes += file.bytes;
    return bytes;
}

ConvertPlan planConversion(std::shared_ptr<const ShardedModel> source, ShardedModel target, ConvertOptions options,
                           const Progress& progress)
{
    source = sourceFor(source, target);
    requireCheckpoint(*source);
    requireTensors(*source);
    requireTensors(target);
    refuseUnwritableTarget(target, options);
    std::vector<Parameter> parameters = std::exchange(target.parameters, {});
    ConvertPlan plan{.source = std::move(source),
                     .target = std::make_shared<const ShardedModel>(target),
                     .options = std::move(options)};
    target.parameters = std::move(parameters);
    plan.mapping = mappingBetween(*plan.source, target, true);
    target.checkpoint.reset();
    // A strategy alone has no configuration. It may have taken the source's sizes.
    if (!target.configuration && target.architecture && !target.architecture->recognised)
        target.configuration = plan.source->configuration;
    takeSourceShapes(*plan.source, target, plan.mapping);
    const Exclusions excluded(plan.options.filter, *plan.source, &target, plan.mapping);
    returnFreedMemory();
    const bool selective = plan.options.part && plan.options.part->count > 1 && hasStatedShapes(*plan.source);
    TensorChoice choice = chooseTensors(*plan.source, target, plan.mapping, excluded, plan.options, progress);
    plan.output = {.container = plan.options.container, .tensors = std::move(choice.tensors)};
    choice.leftOut.insert(plan.source->checkpoint->otherEntries.begin(), plan.source->checkpoint->otherEntries.end());
    plan.leftOut.assign(choice.leftOut.begin(), choice.leftOut.end());

    std::vector<Finding>& findings = plan.result.findings;
    findings = sourceFindings(*plan.source, selective ? &choice.involved : nullptr, progress);
    choice.involved.clear();
    returnFreedMemory();
    findings.insert(findings.end(), target.findings.begin(), target.findings.end());
    const bool cuts = outputFormOf(target) == OutputForm::Ranks && target.devices() > 1;
    for (Finding& finding : findings) {
        if (finding.code == "stage-alone" || finding.code == "guess-unsound"
            || (finding.code == "shape-unconfirmed" && cuts))
            finding.severity = Severity::Error;
    }
    spareMerged(findings, target);
    // A tensor that already has an error needs no second one.
    NameSet blamed;
    for (const Finding& finding : findings) {
        if (finding.severity == Severity::Error)
            blamed.insert(finding.parameters.begin(), finding.parameters.end());
    }
    dropTensors(choice.findings, [&](const std::string& name) { return blamed.contains(name); });
    std::ranges::move(choice.findings, std::back_inserter(findings));
    excluded.applyTo(plan.result);
    if (choice.lostScales)
        findings.insert(findings.begin(), *choice.lostScales);
    warnOfUncastWeights(plan);
    if (std::optional<Finding> error = unknownRowOrder(*plan.source))
        findings.push_back(std::move(*error));
    ConfigJson config = outputConfigOf(*plan.source, target);
    std::ranges::move(config.findings, std::back_inserter(findings));
    std::erase_if(target.parameters, [&](const Parameter& parameter) { return excluded.contains(parameter.name); });
    addAdapterConfig(plan, target);
    allowErrors(findings, plan.options.allowed);
    try {
        if (!hasErrors(findings))
            layOut(plan, std::move(target), std::move(config.text), selective, progress);
    } catch (const InputError& error) {
        findings.insert(findings.begin(), error.finding);
    }
    sortBySeverity(findings);
    listLimits(plan);
    return plan;
}

ConvertOutcome runConversion(const ConvertPlan& plan, const Progress& progress)
{
    const auto start = std::chrono::steady_clock::now();
    ConvertOutcome outcome{.result = plan.result};
    std::vector<Finding>& findings = outcome.result.findings;
    try {
        if (!hasErrors(findings) && !plan.writes.empty())
            writeOutput(plan, findings, progress);
    } catch (const InputError& error) {
        findings.push_back(error.finding);
    }
    sortBySeverity(findings);
    outcome.written = !hasErrors(findings);
    outcome.verified = outcome.written && plan.options.verifies;
    outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return outcome;
}

} // namespace shardscope
