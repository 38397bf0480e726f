#include "core/repair/repair.h"

#include "core/base/text.h"
#include "core/repair/editing.h"

#include <fmt/format.h>

#include <fnmatch.h>

namespace shardscope {
namespace {

Repair diagnoseAll(const OpenRequest& request, const Progress& progress)
{
    Repair repair{std::make_shared<const ShardedModel>(openModel(request, progress))};
    requireEditable(*repair.model);
    repair.result = checkModel(*repair.model, progress);
    const Diagnoser diagnoser(*repair.model, repair.result.findings);
    const std::vector<const Parameter*> faulty = diagnoser.faulty();
    for (const Parameter* parameter : progress.over("Finding fixes", faulty))
        repair.open.push_back(*diagnoser.diagnose(*parameter));
    return repair;
}

/// Returns whether there was any. An entry that has been edited already stays as it is.
bool takeDeterminedFixes(const Repair& repair, bool ofWeights, Edits& edits)
{
    bool taken = false;
    for (const Diagnosis& diagnosis : repair.open) {
        if (diagnosis.determined && (diagnosis.parameter.role == Role::Weight) == ofWeights)
            taken = edits.emplace(diagnosis.fixes.front().tensor, *diagnosis.fixes.front().edit).second || taken;
    }
    return taken;
}

} // namespace

void requireEditable(const ShardedModel& model)
{
    if (!canBeEdited(model))
        throw fileError(model.path, "strategy-unwritable", "has no MindSpore strategy with layouts of tensors",
                        "Open the file that strategy_ckpt_save_file names, or the folder of those files.");
}

Edits parseEdits(const ShardedModel& model, const std::vector<std::string>& texts)
{
    requireEditable(model);
    Edits edits;
    for (const std::string& text : texts) {
        const std::size_t sign = text.find('=');
        std::string glob = text.substr(0, sign);
        glob.erase(glob.find_last_not_of(' ') + 1);
        bool matched = false;
        for (const Parameter& parameter : model.parameters) {
            if (glob != parameter.name && ::fnmatch(glob.c_str(), parameter.name.c_str(), 0) != 0)
                continue;
            edits[parameter.name] = parseEdit(model, parameter, std::string_view(text).substr(sign + 1));
            matched = true;
        }
        if (!matched)
            requireParameter(model, glob);
    }
    return edits;
}

Repair repairStrategy(OpenRequest request, const Progress& progress)
{
    // Weights come first, because their state follows them. Each round adds an edit, so the rounds end.
    Repair repair = diagnoseAll(request, progress);
    while (takeDeterminedFixes(repair, true, request.edits) || takeDeterminedFixes(repair, false, request.edits))
        repair = diagnoseAll(request, progress);
    // One of the two entries misplaces the values that were saved.
    for (Finding& finding : repair.result.findings) {
        if (finding.code == "state-differs" && repair.model->checkpoint)
            finding.severity = Severity::Error;
    }
    sortBySeverity(repair.result.findings);
    return repair;
}

} // namespace shardscope
