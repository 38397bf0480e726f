#include "core/frameworks/whole_tensors.h"

#include "core/base/natural_order.h"
#include "core/frameworks/configuration_choice.h"
#include "core/frameworks/mindspore/rank_files.h"
#include "core/frameworks/mindspore/strategy_choice.h"
#include "core/frameworks/trainer_names.h"
#include "core/model/description.h"
#include "core/model/names.h"
#include <algorithm>

namespace shardscope {

namespace {

/// Tensors that the index lists in a file that cannot be read are still part of the model, if their shapes are known.
void addLostTensors(ShardedModel& model, const RankFiles& files, const Architecture& configured)
{
    const std::array forms{configured.inForm(Form::HuggingFace), configured.inForm(Form::Training)};
    for (const Finding& finding : files.findings) {
        const bool lost = std::ranges::count(files.unreadable, Path(finding.file)) > 0;
        if (lost) {
            for (const std::string& name : finding.parameters) {
                const Role role = roleByPrefix(name);
                for (const Architecture& architecture : forms) {
                    const std::optional<Weight> weight =
                        architecture.find(std::string_view(name).substr(statePrefixOf(name).size()));
                    const std::optional<Shape> shape = weight ? architecture.shapeOf(*weight) : std::nullopt;
                    if (!shape || role == Role::Gradient || files.holds(name))
                        continue;
                    model.parameters.push_back({.name = name,
                                                .tensor = {.shape = shape},
                                                .stages = wholeStages(std::ssize(*shape)),
                                                .storage = Storage::Absent});
                    break;
                }
            }
        }
    }
}

} // namespace

ShardedModel openWholeTensors(const OpenRequest& request, const Path& weights, const Progress& progress)
{
    const auto files = std::make_shared<RankFiles>(weights, request.step, progress, request.stripPrefix);
    ShardedModel model{.path = request.path,
                       .provenance = {LayoutSource::Whole},
                       .findings = files->findings,
                       .tensorSource = "shapes and types from the weights in " + shortPath(files->path)};
    model.parameters.reserve(files->names.size());
    for (const std::string& name : progress.over("Listing tensors", files->names)) {
        const TensorRecord& record = *files->groupsOf(name).front().tensor;
        // Unifying copies one rank's gradients without joining them. Counters are no part of the model.
        const Index elements = checkedProduct(record.shape());
        if (roleByPrefix(name) == Role::Gradient || elements == 0 || (elements == 1 && isCounterName(name)))
            continue;
        const DType dtype = record.type();
        model.parameters.push_back({.name = name,
                                    .tensor = {dtype.opaque ? std::nullopt : std::optional(dtype), record.shape()},
                                    .stages = wholeStages(std::ssize(record.shape())),
                                    .storage = Storage::Slices});
    }
    const std::shared_ptr<const Configuration> configuration = chooseConfiguration(request, model);
    if (configuration && configuration->architecture)
        addLostTensors(model, *files, *configuration->architecture);
    sortByName(model.parameters, progress);
    assignRoles(model);
    files->placeBy(model);
    model.checkpoint = files;
    describeModel(model, configuration, false, progress);
    explainTrainerNames(model);
    if (model.configuration) {
        for (const Path& file : model.configuration->files)
            std::erase(files->unread, file);
    }

    const bool listed = model.architecture && model.configuration && model.configuration->isComplete();
    if (files->choice.numbered && !files->record && !listed && files->files.back().stem().string().starts_with("part"))
        model.findings.push_back(
            {.code = "file-missing",
             .file = files->path.string(),
             .message = "has no param_name_map.json, so nothing shows whether its last parts are there",
             .remedy = "Restore that file, or pass the model's configuration with --config."});
    const bool isWhole = files->record ? !files->record->doubts.contains("shape-unconfirmed")
                                       : files->choice.wholeness == Wholeness::Whole;
    Finding doubt{.code = "shape-unconfirmed",
                  .severity = Severity::Warning,
                  .file = files->path.string(),
                  .message = "may hold only one rank's slices. Shardscope guesses that its tensors are whole, but no "
                             "index or configuration confirms their shapes",
                  .remedy = "Pass the model's configuration with --config, or open the job's strategy and pass the "
                            "weights with --weights. If one device saved the file, pass --devices 1."};
    for (const Parameter& parameter : model.parameters) {
        const bool confirmed = listed && model.architecture->find(weightNameOf(parameter));
        if (!confirmed && (!isWhole || files->isLeftOver(parameter.name)))
            doubt.parameters.push_back(parameter.name);
    }
    if (!doubt.parameters.empty() && request.devices != 1)
        model.findings.push_back(std::move(doubt));
    return model;
}

bool isHuggingFaceFolder(const OpenRequest& request)
{
    const auto has = [&](const char* name) { return stampOf(request.path / name) != FileStamp(); };
    return !request.weights && has("config.json") && (has("model.safetensors") || has("model.safetensors.index.json"))
           && !mayHoldStrategy(request.path);
}

ShardedModel openHuggingFaceFolder(const OpenRequest& request, const Progress& progress)
{
    return openWholeTensors(request, request.path, progress);
}

} // namespace shardscope
