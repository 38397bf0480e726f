#include "core/pairing/model_pair.h"
#include "core/pairing/needs.h"
#include "core/scene/scene.h"
#include "core/training/estimate.h"
#include "tests/support/conversions.h"
#include "tests/support/support.h"

#include <fmt/format.h>

#include <cmath>

using namespace shardscope;
using namespace shardscope::test;
namespace fs = std::filesystem;

namespace {

using Model = std::shared_ptr<const ShardedModel>;

/// The examples, and the shared samples if they are there.
std::vector<Model> modelsOfJobs()
{
    std::vector<Path> paths{sourcePath("resources/examples/qwen3/run.yaml"), dataPath("qwen3/hf")};
    for (const Path& folder : {dataPath("models"), sharedPath("samples/models")}) {
        std::error_code absent;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, absent)) {
            if (entry.path().filename() == "run.yaml" && entry.path().string().find("_large") == std::string::npos)
                paths.insert(paths.end(), {entry.path(), entry.path().parent_path()});
        }
    }
    std::vector<Model> models;
    for (const Path& path : paths) {
        Model model;
        errorOf([&] { model = std::make_shared<const ShardedModel>(openModel({path})); });
        if (model && model->architecture && model->architecture->lacking().empty() && !hasErrors(model->findings))
            models.push_back(model);
    }
    return models;
}

StepEstimate estimateOf(const TrainedModel& model, const TrainingRequest& request = {})
{
    return estimateStep(model, setupFor(model, request));
}

/// The weights of a device without optimizer sharding, in Training and on Overview.
bool weightsAgree(const TrainedModel& model, TrainingRequest request)
{
    request.zero = 0;
    const StepEstimate estimate = estimateOf(model, request);
    const MemoryUse overview = memoryUseOf(*laidOutModel(model, estimate.setup));
    for (std::size_t stage = 0; stage < estimate.stages.size(); ++stage) {
        if (std::abs(estimate.stages[stage].states[Role::Weight] / overview.perDevice[stage][Role::Weight] - 1) > 0.01)
            return false;
    }
    return true;
}

std::vector<Model> pyTorchSamples()
{
    std::vector<Model> models;
    const Path samples = sharedPath("samples/pytorch");
    const Json expected = parseJson(readText(samples / "expected.json"));
    for (const Json& sample : expected["checkpoints"]) {
        if (sample["flaw"].is_null() && (sample["format"] == "dcp" || sample["format"] == "dtensor-ranks"))
            models.push_back(
                std::make_shared<const ShardedModel>(openModel({samples / sample["path"].get<std::string>()})));
    }
    return models;
}

/// The first tensor of which a target rank needs a value that the listed ranks' files lack.
std::string firstUnsupplied(const Model& source, const std::string& to)
{
    const ModelPair pair(source, std::make_shared<const ShardedModel>(openTarget(to, *source)));
    Needs needs(pair.comparison, pair.comparison.measure());
    const SourceValues values(*source);
    for (Rank rank = 0; rank < pair.target->devices(); ++rank) {
        const std::vector<Rank> enough = needs.enough(rank);
        for (const ParameterChange& change : pair.comparison.changes) {
            if (!change.from || !change.to || change.targetStage != pair.target->stages.stageOf(rank)
                || change.from->storage != Storage::Slices)
                continue;
            const Region wanted = *Sharding(*change.toLayout(), *change.tensor().shape).regionOf(rank);
            const MappedTensor tensor(values, pair.comparison.mapping(change.to->name), *change.tensor().shape);
            for (const MappedTensor::Part& part : tensor.parts()) {
                for (const StoredSlice& slice : part.source->slices) {
                    const auto supplies = [&](const StoredSlice& each) {
                        return each.file && each.region == slice.region
                               && std::ranges::count(enough, each.rank.value_or(0)) > 0;
                    };
                    if (overlaps(part.to, wanted) && overlaps(slice.region, part.originOf(intersect(part.to, wanted)))
                        && !supplies(slice) && std::ranges::none_of(part.source->replicas, supplies))
                        return fmt::format("{} to {}: {}", source->path.string(), to, change.to->name);
                }
            }
        }
    }
    return needs.unknown().empty() ? "" : needs.unknown().front();
}

} // namespace

/// Where two views show one fact, they must agree on every sample.
class OneOwnerTest : public QObject {
    Q_OBJECT

private slots:
    void trainingAndOverviewDivideWeightsAlike()
    {
        for (const Preset& preset : presets())
            QVERIFY2(weightsAgree(namedModel(preset.name), preset.example), preset.name.c_str());
        for (const char* degrees : {"dp=2,tp=4", "dp=2,tp=4,ep=2", "tp=4,pp=2,ep=4"})
            QVERIFY2(weightsAgree(namedModel("qwen3-30b-a3b"), {.degrees = degrees}), degrees);
        Index runs = 0;
        for (const Model& model : modelsOfJobs()) {
            if (!model->job || !model->job->trains)
                continue;
            QVERIFY2(weightsAgree(trainedModelOf(model), {}), model->path.c_str());
            ++runs;
        }
        QVERIFY(runs > 5);
    }

    void aSceneKeepsThePeak()
    {
        Index compared = 0;
        for (const Model& model : modelsOfJobs()) {
            // Inference may repeat KV heads, which no training can.
            if (model->architecture->form == Form::Inference)
                continue;
            const Model saved = parseScene(sceneText({.slides = {{.source = model}}})).slides.at(0).source;
            QVERIFY2(saved->job == model->job, model->path.c_str());
            for (const char* degrees : {"", "dp=4,tp=1,pp=1,ep=1"}) {
                const StepEstimate before = estimateOf(trainedModelOf(model), {.degrees = degrees});
                const StepEstimate after = estimateOf(trainedModelOf(saved), {.degrees = degrees});
                QVERIFY2(before.peak() == after.peak() && before.fits() == after.fits(), model->path.c_str());
            }
            ++compared;
        }
        QVERIFY(compared > 5);
    }

    void needsNamesTheFilesThatHoldTheValues()
    {
        REQUIRE_SHARED();
        for (const Model& model : pyTorchSamples())
            QCOMPARE(firstUnsupplied(model, "merged"), "");
        const auto opened = [](const Path& path) { return std::make_shared<const ShardedModel>(openModel({path})); };
        for (const char* target : {"merged", "dp=2,tp=2"})
            QCOMPARE(firstUnsupplied(opened(sharedPath("samples/runs/deduplicated")), target), "");
        for (const Model& model : modelsOfJobs()) {
            if (model->checkpoint && model->architecture->form == Form::Training)
                QCOMPARE(firstUnsupplied(model, "hf"), "");
        }
    }

    void stepTakesTheDegreesThatInfoShows()
    {
        REQUIRE_SHARED();
        for (const Model& model : pyTorchSamples())
            QVERIFY2(estimateOf(trainedModelOf(model)).setup.degrees == model->degrees.value_or(Degrees()),
                     model->path.c_str());
        const auto setupOf = [](const char* name) {
            return estimateOf(openTrainedModel({sharedPath("samples/pytorch") / name}));
        };
        QVERIFY(setupOf("ranks/fsdp").setup.zero == 3 && setupOf("ranks/fsdp").shards.dense == 4);
        QVERIFY(setupOf("ranks/hsdp").setup.degrees.dp == 4 && setupOf("ranks/hsdp").shards.dense == 2);
    }
};

QTEST_APPLESS_MAIN(OneOwnerTest)
#include "one_owner_test.moc"
