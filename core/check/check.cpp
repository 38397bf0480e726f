#include "core/check/check.h"

#include "core/base/text.h"
#include "core/check/context.h"
#include "core/model/saved_values.h"

#include "core/base/workers.h"
#include "core/check/adapter.h"
#include "core/check/exclusions.h"
#include "core/formats/safetensors.h"
#include "core/frameworks/mindspore/rank_files.h"
#include "core/pairing/convert_advice.h"
#include <algorithm>
#include <atomic>
#include <fmt/format.h>
#include <set>
#include <utility>

namespace shardscope {
namespace {

CheckResult runRules(CheckContext context)
{
    runDataRules(context);
    if (context.source.mindspore || dynamic_cast<const RankFiles*>(context.source.checkpoint.get()))
        runMindSporeRules(context);
    CheckResult result{context.findings.take(), std::move(context.notChecked)};
    offerConvert(result.findings, context.source, context.pair ? context.pair->target.get() : nullptr);
    return result;
}

/// A check answers for the whole folder. Converting needs only the weights that it reads.
CheckResult forWholeFolder(CheckResult result)
{
    for (Finding& finding : result.findings) {
        if (finding.code == "weights-unread")
            finding.severity = Severity::Error;
    }
    sortBySeverity(result.findings);
    return result;
}

void checkSavedAdapter(const ShardedModel& model, std::vector<Finding>& findings)
{
    const std::optional<Path> path = savedAdapterOf(model);
    try {
        if (path)
            namingFile(*path, [&] {
                const InputFile file(*path);
                return parseSafetensorsHeader(safetensorsHeaderText(file), file.size());
            });
    } catch (const InputError& error) {
        findings.push_back(error.finding);
    }
}

/// It reads the values, so only a check does it.
void checkTiedHead(const ShardedModel& model, std::vector<Finding>& findings)
{
    if (!model.checkpoint || !model.configuration || !model.architecture
        || model.architecture->form != Form::HuggingFace)
        return;
    std::string head;
    bool hasEmbedding = false;
    for (const std::string& name : model.checkpoint->names) {
        const std::optional<Weight> weight =
            containsAny(name, {"lm_head", "embed", "wte"}) ? model.architecture->find(name) : std::nullopt;
        head = weight && model.architecture->isTiedHead(*weight) ? name : head;
        hasEmbedding = hasEmbedding || (weight && weight->row == &model.architecture->embedding());
    }
    if (hasEmbedding && !head.empty() && !isPassedOver(head, model))
        findings.push_back({.code = "config-contradicts",
                            .severity = Severity::Warning,
                            .file = model.configuration->path().string(),
                            .parameters = {head},
                            .message = "ties the head to the embedding, but the saved head has other values",
                            .remedy = "If the job trained the head by itself, set tie_word_embeddings to false."});
}

/// By the numbers of the files.
std::map<std::size_t, std::optional<Checksum>> checksumsOf(const Checkpoint& checkpoint, const FileSet* only,
                                                           const Progress& progress)
{
    std::map<std::size_t, std::optional<Checksum>> sums;
    std::vector<std::pair<std::size_t, Index>> sizes;
    Total total = 0;
    for (std::size_t file = 0; file < checkpoint.files.size(); ++file) {
        if (only && !only->contains(&checkpoint.files[file]))
            continue;
        sums[file] = std::nullopt;
        total += sizes.emplace_back(file, stampOf(checkpoint.files[file]).size).second;
    }
    std::atomic<std::size_t> next = 0;
    ByteMeter meter(progress, "Checksumming", total);
    meter.runOnWorkers([&] {
        for (std::size_t at = next++; at < sizes.size(); at = next++) {
            const std::size_t file = sizes[at].first;
            Index done = 0;
            sums.at(file) = checkpoint.checksumOf(file, [&](double part) {
                const Index reached = std::max(done, static_cast<Index>(part * static_cast<double>(sizes[at].second)));
                meter.add(reached - std::exchange(done, reached));
            });
        }
    });
    return sums;
}

} // namespace

CheckResult checkModel(const ShardedModel& model, const Progress& progress)
{
    CheckResult result = runRules({.source = model, .progress = progress});
    checkSavedAdapter(model, result.findings);
    checkTiedHead(model, result.findings);
    return forWholeFolder(std::move(result));
}

std::vector<Finding> checkData(const ShardedModel& model, const Progress& progress)
{
    std::set<std::string_view> codes;
    for (const Finding& finding : model.findings)
        codes.insert(finding.code);
    std::vector<Finding> findings = runRules({.source = model, .progress = progress}).findings;
    std::erase_if(findings, [&](const Finding& finding) {
        return finding.severity != Severity::Error && !codes.contains(finding.code);
    });
    // Slices would be joined into tensors of a guessed size. A lone file, in contrast, is only read as it is.
    for (Finding& finding : findings) {
        if (finding.code == "shape-unconfirmed" && model.provenance.layouts != LayoutSource::Whole)
            finding.severity = Severity::Error;
    }
    return findings;
}

CheckResult checkConversion(const ModelPair& pair, const Progress& progress)
{
    return forWholeFolder(runRules({.source = *pair.source, .pair = &pair, .progress = progress}));
}

CheckResult checkChecksums(const ShardedModel& model, const Progress& progress, const FileSet* only)
{
    const Checkpoint& checkpoint = requireCheckpoint(model);
    CheckResult result;
    Index without = 0;
    for (const auto& [file, sum] : checksumsOf(checkpoint, only, progress)) {
        if (!sum)
            ++without;
        else if (sum->computed != sum->recorded && !sum->knownFlaw.empty())
            result.findings.push_back(
                {.code = "checksum-wrong",
                 .severity = Severity::Warning,
                 .file = checkpoint.files[file].string(),
                 .message = fmt::format("records the CRC-32 {:08x}, but its contents give {:08x}. {}, so the checksum "
                                        "says nothing about the values",
                                        sum->recorded, sum->computed, sum->knownFlaw),
                 .remedy = "Load the file without crc_check. To test its values, run \"shardscope verify\" with the "
                           "source."});
        else if (sum->computed != sum->recorded)
            result.findings.push_back(
                {.code = "checksum-wrong",
                 .file = checkpoint.files[file].string(),
                 .parameters = sum->tensors,
                 .message = fmt::format("records the CRC-32 {:08x}, but its contents give {:08x}{}", sum->recorded,
                                        sum->computed,
                                        model.mindspore ? ". MindSpore notices this only with crc_check=True" : ""),
                 .remedy = model.mindspore
                               ? "The file is damaged. Copy it again, or use the file of a replica."
                               : "The file is damaged. Copy it again, or go back to an earlier checkpoint."});
    }
    if (without > 0)
        result.notChecked.push_back(
            fmt::format("The checksums of {}: none was saved.", countText(without, "weight file")));
    return result;
}

} // namespace shardscope
