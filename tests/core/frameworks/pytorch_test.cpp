#include "core/check/check.h"
#include "core/checkpoint/reading.h"
#include "core/convert/convert.h"
#include "core/family/wrappers.h"
#include "core/formats/pickle.h"
#include "core/frameworks/frameworks.h"
#include "core/frameworks/pytorch/placements.h"
#include "core/layout/sharding.h"
#include "core/model/saved_values.h"
#include "core/pairing/forms.h"
#include "core/scene/scene.h"
#include "core/targets/targets.h"
#include "tests/support/conversions.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <set>

using namespace shardscope;
using namespace shardscope::test;
using namespace std::string_literals;

namespace {

const std::map<std::string, float> firstValues{{"up.weight", 1000},
                                               {"down.weight", 2000},
                                               {"norm.weight", 3000},
                                               {"turned", 4000},
                                               {"optimizer.state.up.weight.exp_avg", 1000.5}};

std::shared_ptr<const ShardedModel> opened(const Path& path, const std::optional<Path>& config = {})
{
    return std::make_shared<const ShardedModel>(openModel({.path = path, .config = config}));
}

std::vector<float> valuesOf(const StoredTensor& tensor, const Region& region)
{
    std::vector<float> values(elementsIn(region));
    OpenFiles files;
    readRegion(tensor, region, {reinterpret_cast<char*>(values.data()), 4 * values.size()}, files);
    return values;
}

std::string wholeBytes(const ShardedModel& model, const std::string& name)
{
    const StoredTensor tensor = model.checkpoint->locate(name);
    std::string bytes(checkedProduct(tensor.shape) * tensor.dtype.bytes, '\0');
    OpenFiles files;
    if (!bytes.empty())
        readRegion(tensor, wholeRegion(tensor.shape), bytes, files);
    return bytes;
}

/// The codes of all errors, with the checksums tested.
std::set<std::string> errorsIn(const Path& path)
{
    std::set<std::string> codes;
    const Finding refusal = errorOf([&] {
        const auto model = opened(path);
        for (const CheckResult& result : {checkModel(*model), checkChecksums(*model)}) {
            for (const Finding& finding : result.findings) {
                if (finding.severity == Severity::Error)
                    codes.insert(finding.code);
            }
        }
    });
    return refusal.code == "no error" ? codes : std::set{refusal.code};
}

Path copyOf(const char* name, const Scratch& scratch)
{
    std::filesystem::copy(dataPath("pytorch") / name, scratch.path("检查点"));
    return scratch.path("检查点");
}

void replaceIn(const Path& file, std::string_view old, std::string_view with)
{
    std::string bytes = readText(file);
    writeFile(file, bytes.replace(bytes.find(old), old.size(), with));
}

ConvertOutcome converted(const std::shared_ptr<const ShardedModel>& source, const char* target, const Path& folder)
{
    return runConversion(planConversion(source, openTarget(target, *source), {.folder = folder}));
}

} // namespace

class PyTorchTest : public QObject {
    Q_OBJECT

private slots:
    void everyFormatGivesTheRecordedValuesAndLayout()
    {
        for (const char* format : {"dcp", "zstd", "ranks", "shards"}) {
            const auto model = opened(dataPath("pytorch") / format);
            QVERIFY2(errorsIn(model->path).empty() && model->devices() == 4 && model->parameters.size() >= 4, format);
            QCOMPARE(model->provenance.layouts, format == "ranks"s ? LayoutSource::Stated : LayoutSource::Inferred);
            // FSDP2 cuts the rows that tensor parallelism left.
            const Sharding up(*model->find("up.weight")->stages[0].layout, {8, 3});
            QCOMPARE(regionText(*up.regionOf(1)) + regionText(*up.regionOf(2)), "[4:6, 0:3][2:4, 0:3]");
            QCOMPARE(checkProperty(
                         40,
                         [&] {
                             const Parameter& parameter = model->parameters[pick(0, std::ssize(model->parameters) - 1)];
                             Region region;
                             for (const Index length : *parameter.tensor.shape) {
                                 const Index begin = pick(0, length - 1);
                                 region.push_back({{begin, pick(begin + 1, length)}});
                             }
                             std::vector<float> expected;
                             for (const Index element : elementsOf(region, *parameter.tensor.shape))
                                 expected.push_back(firstValues.at(parameter.name) + static_cast<float>(element));
                             require(valuesOf(locateTensor(*model, parameter.name), region) == expected,
                                     parameter.name);
                         }),
                     "");
        }
    }

    void stateAndOtherEntriesAreNamedWhenLeftOut()
    {
        const Scratch scratch;
        const auto source = opened(dataPath("pytorch/dcp"));
        const ConvertPlan plan = planConversion(source, mergedTarget(*source),
                                                {.folder = scratch.path("out"), .filter = {.weightsOnly = true}});
        QVERIFY(plan.leftOut == std::vector({"optimizer.param_groups.0.lr"s, "optimizer.state.up.weight.exp_avg"s}));
        QVERIFY(runConversion(plan).verified && opened(scratch.path("out"))->parameters.size() == 4);
        QCOMPARE(errorOf([&] { planConversion(source, *source, {.folder = scratch.path("back")}); }).code,
                 "target-unwritable");
    }

    void wrappersAreRemovedForHuggingFace()
    {
        QCOMPARE(unwrappedName("model.model.layers.0._checkpoint_wrapped_module.mlp.up_proj.weight"),
                 "model.layers.0.mlp.up_proj.weight");
        QCOMPARE(unwrappedName("app.model._orig_mod.lm_head.weight"), "lm_head.weight");
        QCOMPARE(unwrappedName("model.norm.weight"), "model.norm.weight");
    }

    void findsTensorsInAnyContainer()
    {
        const std::vector<std::string> names{"pair.1", "object.w", "queue.0", "default.w", "mixed.1"};
        for (const auto& [folder, count] : {std::pair("containers", 3), {"container_ranks", 5}}) {
            const auto model = opened(dataPath("pytorch/habits") / folder);
            QCOMPARE(model->parameters.size(), count);
            for (int number = 0; number < count; ++number)
                QCOMPARE(valuesOf(locateTensor(*model, names[number]), wholeRegion({2})),
                         std::vector<float>(2, number));
            QVERIFY(std::ranges::count(model->checkpoint->otherEntries, "rate") == 1);
        }
    }

    void followsTheOrderInWhichAxesCut()
    {
        const auto model = opened(dataPath("pytorch/habits/order"));
        QCOMPARE(valuesOf(locateTensor(*model, "w"), wholeRegion({8})), (std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7}));
    }

    void shardedSafetensorsNeedTheirNumberOfDevices()
    {
        const Scratch scratch;
        const Path folder = copyOf("shards", scratch);
        const auto convertWith = [&](std::optional<Index> devices) {
            return convert({.path = folder, .devices = devices}, "merged", {Scratch().path("out")});
        };
        QCOMPARE(convertWith({}), "shape-unconfirmed");
        QVERIFY(!converted(opened(folder), "merged", scratch.path("out")).written);
        QCOMPARE(convertWith(4), "");
        QCOMPARE(convertWith(2), "devices-invalid");
        std::filesystem::remove(folder / "shard-00004-model-00001-of-00001.safetensors");
        QVERIFY(convertWith(4).starts_with("rank-file-missing"));
    }

    void losingOrCuttingAnyFileIsAnError()
    {
        for (const char* format : {"dcp", "zstd", "ranks"}) {
            for (const auto& entry : std::filesystem::directory_iterator(dataPath("pytorch") / format)) {
                const Scratch scratch;
                const Path file = copyOf(format, scratch) / entry.path().filename();
                std::filesystem::resize_file(file, entry.file_size() - 30);
                QVERIFY2(!errorsIn(file.parent_path()).empty(), entry.path().c_str());
                std::filesystem::remove(file);
                QVERIFY2(!errorsIn(file.parent_path()).empty(), entry.path().c_str());
            }
        }
    }

    void damageThatPyTorchLoadsIsFound()
    {
        const Scratch scratch;
        const Path folder = copyOf("dcp", scratch);
        scratch.write("检查点/__7_0.distcp", "left over");
        QVERIFY(errorsIn(folder).empty() && opened(folder)->findings.at(0).code == "files-stale");
        replaceIn(folder / "__0_0.distcp", "\0\0\xfa\x44"s, "\1\0\xfa\x44"s); // 2000.0
        QVERIFY(checkChecksums(*opened(folder)).findings.at(0).parameters == std::vector{"down.weight"s});
        QVERIFY(!converted(opened(folder), "merged", scratch.path("out")).written);
        replaceIn(folder / ".metadata", "__1_0.distcp", "../_0.distcp");
        QVERIFY(errorOf([&] { opened(folder); }).message.ends_with("outside its folder"));
    }

    void megatronsTrackerChoosesTheStepOrIsRefused()
    {
        const Scratch scratch;
        scratch.write("run/latest_checkpointed_iteration.txt", "\xef\xbb\xbf 5\r\n");
        for (const char* step : {"run/iter_0000005", "run/iter_0000015"})
            std::filesystem::copy(dataPath("pytorch/dcp"), scratch.path(step));
        QVERIFY(opened(scratch.path("run"))->checkpoint->step == TrainingStep{5});
        for (const char* text : {"1.5", "release"}) {
            scratch.write("run/latest_checkpointed_iteration.txt", text);
            QCOMPARE(errorOf([&] { opened(scratch.path("run")); }).code, "file-damaged");
        }
    }

    void gapsAndOverlapsAreFoundInAnySlicing()
    {
        QCOMPARE(checkProperty(300,
                               [] {
                                   BlockCheckpoint checkpoint;
                                   SavedTensor& tensor = checkpoint.addTensor("w", parseDType("f32"), {2, 3});
                                   std::set<Region> distinct;
                                   for (Index count = pick(1, 4); count > 0; --count) {
                                       const Shape offsets{pick(0, 1), pick(0, 2)};
                                       checkpoint.addSlice(
                                           tensor, {offsets, {pick(1, 2 - offsets[0]), pick(1, 3 - offsets[1])}});
                                       distinct.insert(tensor.slices.back().region());
                                   }
                                   std::vector<Index> holders(6);
                                   for (const Region& region : distinct) {
                                       for (const Index element : elementsOf(region, tensor.shape))
                                           ++holders[element];
                                   }
                                   const auto [least, most] = std::ranges::minmax(holders);
                                   const std::string expected = most > 1     ? "slices-overlap"
                                                                : least == 0 ? "slice-missing"
                                                                             : "no error";
                                   require(errorOf([&] { checkpoint.locate("w"); }).code == expected, expected);
                               }),
                 "");
    }

    void aPickleIsOnlyData()
    {
        // os.system("ls"), and a list that contains itself.
        const Pickle call("\x80\x02"
                          "cos\nsystem\n\x8c\x02ls\x85R.");
        QVERIFY(call.root().name() == "system" && call.root().arguments()[0].text() == "ls");
        const Pickle cycle("\x80\x02]q\0h\0aJ\xff\xff\xff\xff"
                           "a\x8a\x05\0\0\0\0\1a."s);
        QVERIFY(cycle.root()[0] == cycle.root() && cycle.root()[1].integer() == -1
                && cycle.root()[2].integer() == Index{1} << 32);
        for (const std::string& bytes :
             {"\x80\x02R."s, "\x80\x02h\5."s, "\x80\x02X\xff\xff\xff\xff"s, "\x80\x02K\1K\1a."s,
              "\x80\x02"
              "cos"s})
            QVERIFY(errorOf([&] { const Pickle pickle(bytes); }).code.starts_with("file-"));
    }

    void aSceneKeepsHowTheLayoutsAreKnown()
    {
        const auto model = opened(dataPath("pytorch/dcp"));
        const Scene scene = parseScene(sceneText({.slides = {{.source = model}}}));
        QCOMPARE(scene.slides[0].source->provenance.note, model->provenance.note);
        QVERIFY(*scene.slides[0].source->find("up.weight")->stages[0].layout
                == *model->find("up.weight")->stages[0].layout);
    }

    void everySampleMergesOrShowsItsFlaw()
    {
        REQUIRE_SHARED();
        // The files cannot show these.
        const std::set<std::string> hidden{"flawed/mixed_saves", "flawed/plain_tiles",
                                           "flawed/safetensors_missing_rank"};
        const Path samples = sharedPath("samples/pytorch");
        const Json expected = parseJson(readText(samples / "expected.json"));
        for (const Json& sample : expected["checkpoints"]) {
            const std::string path = sample["path"];
            const std::set<std::string> errors = errorsIn(samples / path);
            const bool sound = sample["flaw"].is_null() || path == "flawed/stale_files";
            QVERIFY2(errors.empty() == (sound || hidden.contains(path)), path.c_str());
            if (!sound)
                continue;
            const Scratch scratch;
            OpenRequest request{samples / path};
            if (sample["format"] == "dcp-safetensors")
                request.devices = sample["devices"].get<Index>();
            const auto source = std::make_shared<const ShardedModel>(openModel(request));
            QVERIFY2(converted(source, "merged", scratch.path("out")).verified, path.c_str());
            const auto whole = opened(samples / sample["whole"].get<std::string>());
            const auto merged = opened(scratch.path("out"));
            QVERIFY2(whole->checkpoint->names == merged->checkpoint->names, path.c_str());
            for (const Parameter& parameter : whole->parameters)
                QVERIFY2(wholeBytes(*whole, parameter.name) == wholeBytes(*merged, parameter.name), path.c_str());
        }
    }

    void layoutsAreInferredOnlyWhereTheyAreTrue()
    {
        REQUIRE_SHARED();
        const Path samples = sharedPath("samples/pytorch");
        const Json expected = parseJson(readText(samples / "expected.json"));
        Index compared = 0;
        for (const Json& sample : expected["checkpoints"]) {
            const std::string path = sample["path"];
            const auto model = path.starts_with("dcp/") ? opened(samples / path) : nullptr;
            if (!model || !model->provenance.knowsDevices())
                continue;
            QVERIFY2(sample["devices"] == model->devices(), path.c_str());
            for (const Parameter& parameter : model->parameters) {
                const Sharding sharding(*parameter.stages[0].layout, *parameter.tensor.shape);
                for (const Json& chunk : sample["tensors"][parameter.name]["chunks"]) {
                    const SavedSlice slice{chunk["offsets"], chunk["sizes"]};
                    for (const Json& holder : slice.isEmpty() ? Json::array() : chunk.value("holders", Json::array())) {
                        QVERIFY2(sharding.regionOf(holder.get<Rank>()) == slice.region(), path.c_str());
                        ++compared;
                    }
                }
            }
        }
        QVERIFY(compared > 250);
        for (const char* target : {"hf", "unified", "pp=2"}) {
            const Scratch scratch;
            QVERIFY2(
                converted(opened(samples / "dcp/hsdp", samples / "hf/sharded/config.json"), target, scratch.path("out"))
                    .verified,
                target);
        }
    }
};

QTEST_GUILESS_MAIN(PyTorchTest)
#include "pytorch_test.moc"
