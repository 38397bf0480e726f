#include "core/checkpoint/chunks.h"
#include "core/checkpoint/reading.h"
#include "core/checkpoint/values.h"
#include "core/formats/npy.h"
#include "core/formats/weight_file.h"
#include "core/frameworks/frameworks.h"
#include "core/layout/digits.h"
#include "core/model/flattened_maps.h"
#include "core/model/memory.h"
#include "core/model/names.h"
#include "core/model/saved_values.h"
#include "core/pairing/layout_change.h"
#include "core/pairing/needs.h"
#include "core/report/model_text.h"
#include "tests/support/job.h"
#include "tests/support/property.h"

#include <fmt/format.h>

#include <fstream>

using namespace shardscope;
using namespace shardscope::test;

namespace {

ShardedModel opened(const std::string& bytes, const std::string& name = "s.ckpt")
{
    return openModel({Scratch().write(name, bytes)});
}

ShardedModel openedJson(const std::vector<Entry>& entries)
{
    return opened(strategyJson(entries, true), "s.json");
}

ShardedModel withWeights(ShardedModel model, const Path& weights)
{
    attachCheckpoint(model, weights);
    return model;
}

const Layout& layoutOf(const ShardedModel& model, std::string_view name)
{
    return *requireParameter(model, name).stages.front().layout;
}

std::string heldBy(const Parameter& parameter, Rank rank)
{
    return regionText(*Sharding(*parameter.stages.front().layout, *parameter.tensor.shape).regionOf(rank));
}

MindSporeLayout nested(std::vector<Index> devMatrix, std::vector<std::vector<Index>> tensorMap)
{
    return {.devMatrix = std::move(devMatrix), .tensorMap = std::move(tensorMap), .nested = true};
}

/// The values of a .npy file.
std::string payloadOf(const Path& path)
{
    const std::string bytes = readText(path);
    return bytes.substr(bytes.find('\n', 10) + 1);
}

std::string extracted(const ShardedModel& model, std::string_view name, const std::optional<Region>& region = {})
{
    const Scratch scratch;
    const StoredTensor tensor = locateTensor(model, name);
    extractRegion(tensor, region.value_or(wholeRegion(tensor.shape)), scratch.path("x.npy"));
    return payloadOf(scratch.path("x.npy"));
}

Entry pickEntry(const std::string& name, Index devices, const Shape& shape, Index stage = 0)
{
    return {name, pickMindSporeLayout(devices, std::ssize(shape)), shape, stage};
}

} // namespace

class ModelTest : public QObject {
    Q_OBJECT

private slots:
    void everySpellingOfAFileGivesTheSameLayouts()
    {
        const std::vector<Entry> entries{{"l.10.w", flatLayout({2, 4}, {0, -1}).withOptimizerShards(-1), {8, 8}},
                                         {"l.9.w", flatLayout({8}, {-1, 0}), {8, 8}},
                                         {"scale", flatLayout({8}, {}), {}}};
        const std::string json = strategyJson(entries);
        for (const std::string& bytes : {strategyProto(entries), strategyProto(entries, {.packed = true}),
                                         strategyProto(entries, {.merged = true}), json, "\xef\xbb\xbf" + json,
                                         "\n" + jsonText(parseJson(json), 2) + "\r\n"}) {
            const ShardedModel model = opened(bytes);
            QCOMPARE(summaryText(model), "8 devices, 3 tensors, 3 operators");
            QVERIFY(model.findings.empty());
            QCOMPARE(model.parameters[0].name, "l.9.w");
            for (const Entry& entry : entries)
                QVERIFY(*layoutOf(model, entry.name).written() == entry.layout);
        }
    }

    void aVectorOnTwoAxesIsNotTakenForAMatrix()
    {
        const ShardedModel model = opened(strategyProto({{"b", nested({2, 2}, {{0, 1}})}}));
        QCOMPARE(heldBy(withShape(model.parameters[0], {8}), 1), "[4:6]");
    }

    void stagesComeFromFoldersAndPrefixesAlike()
    {
        const Entry first{"tied", flatLayout({2}, {0}), {4}, 0};
        const Entry last{"tied", flatLayout({2}, {-1}), {4}, 1};
        const Scratch scratch;
        for (const Rank rank : {0, 1, 2, 3})
            scratch.write(fmt::format("run/strategy/ckpt_strategy_rank_{}.ckpt", rank),
                          strategyProto({rank < 2 ? first : last}));
        scratch.write("run/strategy/merged_ckpt_strategy.ckpt", strategyProto({last, first}, {.merged = true}));
        scratch.write("run/strategy/notes.txt", "not a strategy");
        writeRanks(scratch, "run/checkpoint", slicesOf({first, last}));
        for (const char* path : {"run", "run/strategy", "run/strategy/merged_ckpt_strategy.ckpt"}) {
            const ShardedModel model = openModel({scratch.path(path)});
            QCOMPARE(summaryText(model), "4 devices in 2 stages of 2 (tp 2 × pp 2, inferred), 1 tensor, 2 operators");
            QVERIFY(model.findings.empty());
            QCOMPARE(model.parameters[0].stages[1].layout->mesh().firstRank(), 2);
            QCOMPARE(tensorText(model.parameters[0].tensor), path == std::string("run") ? "f32[4]" : "unknown");
        }
    }

    void oneBadEntryOrFileLeavesTheRest()
    {
        const Scratch scratch;
        scratch.write("rank_0.ckpt", strategyProto({{"bad", flatLayout({2}, {5})}, {"good", flatLayout({2}, {0})}}));
        scratch.write("rank_1.ckpt", "");
        const ShardedModel model = openModel({scratch.path()});
        QCOMPARE(model.findings.size(), 2);
        QCOMPARE(model.find("bad")->stages[0].error->code, "map-out-of-range");
        QCOMPARE(layoutOf(model, "good").sliceCount(), 2);
        QCOMPARE(errorOf([&] { requireParameter(model, "Gold"); }).remedy, "Did you mean good?");
    }

    void everyTruncationIsReportedOrReadsAPrefix()
    {
        const std::vector<Entry> entries{{"a", flatLayout({2}, {0}), {4}}, {"b", flatLayout({2}, {-1}), {4}}};
        for (const std::string& bytes : {strategyProto(entries), strategyJson(entries)}) {
            Index readable = 0;
            for (std::size_t length = 1; length < bytes.size(); ++length) {
                const std::string code = errorOf([&] { opened(bytes.substr(0, length)); }).code;
                readable += code == "no error" ? 1 : 0;
                QVERIFY2(code == "no error" || code == "file-truncated" || code == "strategy-empty", code.c_str());
            }
            QCOMPARE(readable, bytes[0] == '{' ? 0 : 1); // protobuf can end between the two layouts
        }
        const std::vector<Tensor> tensors{wholeTensorOf(entries[0])};
        for (const std::string& bytes : {checkpointProto(tensors), safetensors(tensors)}) {
            for (std::size_t length = 9; length < bytes.size(); ++length)
                QCOMPARE(errorOf([&] { WeightReader().read(Scratch().write("w", bytes.substr(0, length))); }).code,
                         "file-truncated");
        }
    }

    void stateOfAManualSplitHasTheTablesRows()
    {
        MindSporeLayout table = flatLayout({2}, {0, -1});
        table.splitRows = {3, 5};
        const Scratch scratch;
        // Each rank records its own rows times the number of blocks.
        for (const Index rows : {6, 10})
            scratch.write(fmt::format("rank_{}.json", rows / 10),
                          strategyJson({{"t", table, {rows, 2}}, {"adam_m.t", flatLayout({2}, {0, -1}), {rows, 2}}}));
        const ShardedModel model = openModel({scratch.path()});
        QVERIFY(model.findings.empty());
        QCOMPARE(heldBy(*model.find("adam_m.t"), 1), "[3:8, 0:2]");
    }

    void mindFormersTileShapesAreNoManualSplit()
    {
        MindSporeLayout layout = flatLayout({1, 4}, {1, 0});
        layout.splitRows = {6, 2};
        const ShardedModel model = opened(strategyProto({{"w", layout}}, {.offsets = false, .saveCounter = 0}));
        QCOMPARE(heldBy(model.parameters[0], 3), "[0:6, 6:8]");
    }

    void aFlattenedMapIsRegroupedOnceTheShapeIsKnown()
    {
        const Entry entry{"w", nested({2, 4, 2}, {{2, 0}, {1}}), {64, 96}};
        const ShardedModel flat = openedJson({entry});
        QCOMPARE(tensorText(flat.parameters[0].tensor), "[2, 32, 96]");
        QCOMPARE(flat.parameters[0].allNotes().size(), 1);
        const std::string expected = "[48:64, 24:48]";
        QCOMPARE(heldBy(withShape(flat.parameters[0], {64, 96}), 11), expected);
        QCOMPARE(errorOf([&] { withShape(flat.parameters[0], {6, 1024}); }).code, "map-length-mismatch");
        const Scratch scratch;
        QCOMPARE(heldBy(withWeights(flat, writeRanks(scratch, "w", slicesOf({entry}))).parameters[0], 11), expected);

        const Entry plain{"w", flatLayout({4}, {0, -1}), {64, 96}};
        const Entry otherwise{"w", nested({4, 2}, {{-1}, {1, 0}}), {64, 96}};
        for (const ShardedModel& other :
             {openedJson({plain}), opened(strategyProto({plain})), openedJson({otherwise})}) {
            const LayoutChange change = layoutChangeOf(flat, other, "w");
            QCOMPARE(change.request.shape, entry.shape);
            QVERIFY(sameOwners(change.request.from, resolve(entry.layout)));
            QCOMPARE(change.refusal->code, "map-flattened");
            QCOMPARE(layoutChangeOf(other, flat, "w").request.shape, entry.shape);
        }
        QCOMPARE(layoutChangeOf(flat, openTarget("merged", flat), "w", {}, entry.shape).request.to.tensorRank(), 2);
    }

    void aFlattenedMapWorksWithOptimizerSharding()
    {
        for (const auto& map : {std::vector<std::vector<Index>>{{0, 1}, {-1}}, {{-1}, {0, 1}}}) {
            const Entry entry{"w", nested({2, 2, 2}, map).withOptimizerShards(-1), {16, 8}};
            const ShardedModel flat = openedJson({entry});
            QVERIFY(flat.findings.empty());
            QVERIFY(sameOwners(*withShape(flat.parameters[0], entry.shape).stages[0].layout, resolve(entry.layout)));
            const Scratch scratch;
            QCOMPARE(extracted(withWeights(flat, writeRanks(scratch, "w", slicesOf({entry}))), "w"),
                     bytesOf(wholeTensorOf(entry).values));
        }
    }

    void conversionsNameWhatIsMissing()
    {
        const ShardedModel source = openedJson({{"a", flatLayout({2}, {0}), {4}}, {"b", flatLayout({2}, {0}), {4}}});
        const ShardedModel target =
            openedJson({{"c", flatLayout({2}, {0}), {4}}, {"b", flatLayout({2}, {-1}), {4}, 1}});
        QCOMPARE(errorOf([&] { layoutChangeOf(source, target, "a"); }).code, "only-in-source");
        QCOMPARE(errorOf([&] { layoutChangeOf(source, target, "c"); }).code, "only-in-target");
        QCOMPARE(errorOf([&] { layoutChangeOf(source, target, "d"); }).code, "parameter-unknown");
        QCOMPARE(errorOf([&] { layoutChangeOf(source, target, "b", 0); }).code, "rank-in-other-stage");
        QCOMPARE(layoutChangeOf(source, target, "b").request.to.mesh().firstRank(), 2);
    }

    void readsMetadataOperatorsAndGroups()
    {
        const ShardedModel metadata = opened(R"({"state_dict_metadata": {
            "a": {"global_shape": [4], "properties": {"dtype": "bfloat16"}, "layout": {"device_matrix": [2],
                  "tensor_map": [0], "alias_name": ["tp"], "rank_list": [1, 0, 2, 3]}},
            "step": {"global_shape": [1], "layout": null}}, "storage_data": {"x": [{"storage_rank": 0}]}})");
        QCOMPARE(summaryText(metadata), "4 devices in 2 stages of 2, 1 tensor");
        QCOMPARE(tensorText(metadata.parameters[0].tensor), "bf16[4]");
        QCOMPARE(heldBy(metadata.parameters[0], 0), "[2:4]");

        const ShardedModel operators = opened(R"({"current_stage": 0,
            "parallel_strategy_item": {"Default/MatMul-op0": {"stage": 0, "parallel_strategy": [[2, 1], [1, 2]]}},
            "parallel_out_strategy_item": {"Default/MatMul-op0": {"stage": 0, "parallel_strategy": [[2, 2]]}},
            "parallel_layout_value_item": {"Default/Add-op1": {"0": {"dev_matrix": [2, 4, 2], "tensor_map": [[2, 0], [1]],
                "alias_name": ["a", "b", "interleaved_parallel"], "interleaved_parallel": true}}}})");
        QCOMPARE(summaryText(operators), "at least 8 devices, 2 operators");
        QCOMPARE(strategyText(operators.mindspore->operators[1]), "((2, 1), (1, 2)); out ((2, 2))");

        QCOMPARE(opened(groupInfo({1, 3}, {1})).mindspore->groups.front().ranks, std::vector<Rank>({1, 3}));
        QVERIFY(opened(groupInfo({}, {0, 1})).mindspore->groups.front().standIns);
    }

    void readsChunkedRecordsAChecksumAndOldScalars()
    {
        const Entry entry{"w", flatLayout({1}, {-1, -1}), {5, 3}};
        const Scratch scratch;
        const std::string trailer = "crc_num" + std::string(6, '\0') + "\x01\x02\x03\x04";
        const Path file =
            scratch.write("w.ckpt", checkpointProto({wholeTensorOf(entry), {"step", {0}, {7}}}, 14) + trailer);
        QCOMPARE(WeightReader().read(file).crc, 0x01020304U);
        const ShardedModel model = withWeights(openedJson({entry}), file);
        QCOMPARE(extracted(model, "w"), bytesOf(wholeTensorOf(entry).values));
        QCOMPARE(extracted(model, "w", Region{{{3, 4}}, {{1, 3}}}), bytesOf(wholeTensorOf(entry).values).substr(40, 8));
        QCOMPARE(extracted(model, "step"), bytesOf({7}));
    }

    void seeksPastAPayloadOfSeveralGigabytes()
    {
        const Scratch scratch;
        // A record of 5 GiB of Int8 values, whose payload is a hole in the file.
        const std::string head(
            "\x0a\x9f\x80\x80\x80\x14\x0a\x03"
            "big\x12\x94\x80\x80\x80\x14\x08\x05\x08\x80\x80\x80\x80\x04\x12\x04Int8\x1a\x80\x80\x80\x80\x14",
            37);
        const Path path = scratch.write("w.ckpt", head);
        std::filesystem::resize_file(path, head.size() + (Index{5} << 30));
        std::ofstream(path, std::ios::app | std::ios::binary) << checkpointProto({{"after", {2}, {1, 2}}});
        const WeightFile file = WeightReader().read(path);
        QCOMPARE(file.header->tensors.size(), 2);
        QCOMPARE(file.header->tensors[1].shape(), Shape({5, Index{1} << 30}));
    }

    void findsWeightsInEveryArrangement()
    {
        const std::vector<Entry> entries{{"w", flatLayout({2}, {0}), {4}}, {"adam_m.w", flatLayout({2}, {0}), {4}}};
        const Scratch scratch;
        for (const auto& [rank, tensors] : slicesOf(entries)) {
            for (const std::size_t at : {0, 1})
                scratch.write(fmt::format("formers/iteration_00000010/net-{}-{:07}-0000002.safetensors",
                                          at == 0 ? "model" : "opt", rank),
                              safetensors({tensors[at]}));
            scratch.write(fmt::format("unified/part{}.safetensors", rank), safetensors({wholeTensorOf(entries[rank])}));
        }
        writeRanks(scratch, "steps", slicesOf(entries), "net_rank_0-2_1.safetensors");
        writeRanks(scratch, "steps", {{0, {{"w", {2}, {0, 0}}}}, {1, {{"w", {2}, {0, 0}}}}},
                   "net_rank_0-1_99.safetensors");
        for (const char* folder : {"formers", "unified", "steps"}) {
            const ShardedModel model = withWeights(opened(strategyProto(entries)), scratch.path(folder));
            QVERIFY2(model.findings.empty(), folder);
            for (const Entry& entry : entries)
                QCOMPARE(extracted(model, entry.name), bytesOf(wholeTensorOf(entry).values));
        }
    }

    void extractsAndSamplesAnyLayout()
    {
        QCOMPARE(checkProperty(60,
                               [] {
                                   Shape shape(pick(1, 3), 12);
                                   const Entry entry = pickEntry("w", std::array{1, 4, 6, 12}[pick(0, 3)], shape);
                                   const Scratch scratch;
                                   const ShardedModel model = withWeights(opened(strategyProto({entry})),
                                                                          writeRanks(scratch, "w", slicesOf({entry})));
                                   const std::vector<float> whole = wholeTensorOf(entry).values;
                                   require(extracted(model, "w") == bytesOf(whole), "the whole tensor");
                                   const Entry other = pickEntry("w", 4, shape);
                                   const Region region = *Sharding(resolve(other.layout), shape).regionOf(3);
                                   require(extracted(model, "w", region) == bytesOf(slicesOf({other})[3][0].values),
                                           "a target's slice");

                                   OpenFiles files;
                                   const StoredTensor tensor = locateTensor(model, "w");
                                   std::string joined;
                                   forEachChunk(shape, pick(1, 200), [&](const Chunk& chunk) {
                                       std::string bytes(chunk.elements * 4, '\0');
                                       readRegion(tensor, chunk.region, bytes, files);
                                       joined += bytes;
                                   });
                                   require(joined == bytesOf(whole), "chunks of any size");
                                   const ValuePlane plane = sampleValues(tensor, 0, std::nullopt, 4, 4);
                                   require(plane.values.size() == 4 && plane.values[2] == whole[7 * whole.size() / 12],
                                           "a sample");
                               }),
                 "");
    }

    void decodesElements()
    {
        const auto value = [](std::string_view type, std::uint64_t bits) {
            return elementValue(parseDType(type), reinterpret_cast<const char*>(&bits));
        };
        QCOMPARE(value("bf16", 0xc020), -2.5);
        QCOMPARE(value("f16", 0x7bff), 65504.0);
        QCOMPARE(value("f16", 0x0001), std::ldexp(1.0, -24));
        QCOMPARE(value("f8e4m3", 0x7e), 448.0);
        // These are from the ml_dtypes package.
        QCOMPARE(value("F8_E4M3FNUZ", 0xff), -240.0);
        QCOMPARE(value("float8_e5m2fnuz", 0x3c), 0.5);
        QCOMPARE(value("float8_e4m3b11fnuz", 0xfe), -28.0);
        QCOMPARE(value("float8_e3m4", 0x3c), 1.75);
        QCOMPARE(value("F8_E8M0", 0x81), 4.0);
        QCOMPARE(value("float6_e3m2fn", 0x3f), -28.0);
        QCOMPARE(value("float4_e2m1fn", 0x0f), -6.0);
        QVERIFY(std::isnan(value("f8e4m3fnuz", 0x80)) && std::isnan(value("float8_e4m3", 0xfe)));
        QCOMPARE(value("f64", 0xc004000000000000), -2.5);
        QCOMPARE(value("i16", 0xfffe), -2.0);
        QCOMPARE(npyHeader(parseDType("bf16"), {3}).size(), 128);
        QVERIFY(npyHeader(parseDType("bf16"), {3})
                    .substr(10)
                    .starts_with("{'descr': '<u2', 'fortran_order': False, 'shape': (3,), }"));
    }

    void enoughRanksHoldTheDataAndReadsAddUp()
    {
        QCOMPARE(checkProperty(
                     60,
                     [] {
                         const Shape shape{24, 24};
                         const Index sources = std::array{2, 6, 8}[pick(0, 2)];
                         const Index targets = std::array{2, 4, 8}[pick(0, 2)];
                         const std::vector from{pickEntry("a", sources, shape), pickEntry("b", sources, shape),
                                                pickEntry("c", sources, shape, 1)};
                         const std::vector to{pickEntry("a", targets, shape), pickEntry("b", targets, shape),
                                              pickEntry("c", targets, shape)};
                         const ShardedModel source = opened(strategyProto(from, {.merged = true}));
                         const ShardedModel target = opened(strategyProto(to));
                         const Comparison comparison = compare(source, target);
                         Needs needs(comparison, comparison.measure());
                         auto held = slicesOf(from);
                         double wanted = 0;
                         for (const auto& [rank, tensors] : slicesOf(to)) {
                             std::set<float> values;
                             for (const Rank holder : needs.enough(rank)) {
                                 for (const Tensor& tensor : held[holder])
                                     values.insert(tensor.values.begin(), tensor.values.end());
                             }
                             for (const Tensor& tensor : tensors) {
                                 require(std::ranges::includes(values, tensor.values), "enough holds " + tensor.name);
                                 wanted += static_cast<double>(tensor.values.size()) / (24 * 24);
                             }
                         }
                         const std::vector<double> amounts = readMatrix(comparison, comparison.measure(), 3).amounts;
                         require(std::abs(std::accumulate(amounts.begin(), amounts.end(), 0.0) - wanted) < 1e-9,
                                 "reads add up");
                     }),
                 "");
    }

    void classifiesChangesByWhoOwnsWhat()
    {
        const MindSporeLayout rows = flatLayout({2, 2}, {0, -1});
        const ShardedModel source = openedJson(
            {{"a", rows, {4, 4}}, {"b", rows, {4, 4}}, {"c", rows, {4, 4}}, {"d", rows, {4, 4}}, {"e", rows, {4, 4}}});
        const ShardedModel target = openedJson({{"a", flatLayout({2, 1}, {1, 0}), {4, 4}},
                                                {"b", flatLayout({2}, {-1, 0}), {4, 4}},
                                                {"c", flatLayout({2}, {0, -1}), {4, 4}, 1},
                                                {"e", flatLayout({2}, {0, -1}), {8, 4}},
                                                {"f", flatLayout({2}, {0}), {4}}});
        std::string text;
        for (const ParameterChange& change : compare(source, target).changes)
            text += fmt::format("{} {}, ", change.parameter().name, nameOf(change.change));
        QCOMPARE(text, "a same, b other-split, c other-stage, d only-in-source, e incompatible, f only-in-target, ");
    }

    void addsUpMemoryAndFindsStandIns()
    {
        const MindSporeLayout rows = flatLayout({4, 2}, {0, -1});
        const ShardedModel model = openedJson({{"w", rows.withOptimizerShards(2), {8, 8}},
                                               {"my_m.w", rows, {8, 8}},
                                               {"b", flatLayout({8}, {-1}), {8}},
                                               {"my_m.b", flatLayout({8}, {-1}), {8}}});
        const MemoryUse use = memoryUseOf(model);
        QCOMPARE(use.perDevice[0][Role::Weight], 64.0 + 32);
        QCOMPARE(use.perDevice[0][Role::OptimizerState], 128.0 + 32);
        QCOMPARE(use.stored, 8 * use.fullest());
        QCOMPARE(storedOn(model, use.measure, 3).total(), 256.0);
        QCOMPARE(use.measure.caveat(), "The sizes assume f32 where the type is unknown.");
        QCOMPARE(standInsFor(model, 1), std::vector<Rank>{5});
    }

    void saysThatMemoryLeavesOutInvalidEntries()
    {
        const ShardedModel model = openModel({sourcePath("resources/examples/broken/strategy.json")});
        QCOMPARE(memoryUseOf(model).caveats.front(), "The sizes leave out 2 tensors with an invalid layout.");
    }

    void guessesOtherDegrees()
    {
        std::vector<Entry> entries{{"embed.w", flatLayout({2, 2}, {0, -1}), {16, 8}},
                                   {"head.w", flatLayout({2, 2}, {-1, 0}), {16, 8}},
                                   {"experts.w", flatLayout({2, 2}, {1, 0}), {16, 8}}};
        for (const int layer : {0, 1, 2, 3})
            entries.push_back(
                {fmt::format("h.{}.w", layer), flatLayout({2, 2}, {0, -1}).withOptimizerShards(-1), {16, 8}});
        const ShardedModel source = openedJson(entries);
        const ShardedModel guess = openTarget("dp=4,tp=4,pp=2", source);
        QCOMPARE(summaryText(guess), "32 devices in 2 stages of 16 (dp 4 × tp 4 × pp 2), 7 tensors");
        QCOMPARE(guess.provenance.layouts, LayoutSource::Guessed);
        QCOMPARE(heldBy(*guess.find("embed.w"), 5), "[4:8, 0:8]");
        QCOMPARE(heldBy(*guess.find("h.1.w"), 5), "[5:6, 0:8]");
        QCOMPARE(heldBy(*guess.find("h.2.w"), 16), "[0:1, 0:8]");
        QCOMPARE(heldBy(*guess.find("head.w"), 19), "[0:16, 6:8]");
        QCOMPARE(guess.findings.size(), 1);
        QCOMPARE(guess.findings[0].parameters, std::vector<std::string>{"experts.w"});
        QCOMPARE(layoutOf(openTarget("op=1", source), "h.1.w").sliceCount(), 2);
        QCOMPARE(openTarget("tp=3", source).findings[0].code, "size-indivisible");
        for (const char* text : {"tp=0", "tp=2,tp=2", "tp=2x", "tp=", "pp=9", "dp=2,op=3"})
            QCOMPARE(errorOf([&] { openTarget(text, source); }).code, "degrees-invalid");
    }
};

QTEST_GUILESS_MAIN(ModelTest)
#include "model_test.moc"
