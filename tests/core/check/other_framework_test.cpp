#include "core/base/natural_order.h"
#include "core/check/verify.h"
#include "core/checkpoint/reading.h"
#include "core/checkpoint/values.h"
#include "core/frameworks/frameworks.h"
#include "core/model/saved_values.h"
#include "core/report/diff_report.h"
#include "core/report/model_report.h"
#include "core/report/model_text.h"
#include "core/report/needs_report.h"
#include "core/targets/targets.h"
#include "tests/support/job.h"
#include "tests/support/property.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// How often a function in a mindspore folder was entered. See tests/CMakeLists.txt.
Index mindSporeCalls = 0;

struct SavedTensor {
    std::string name;
    Shape shape;
    std::vector<float> values;
    std::vector<Region> slices;
    std::vector<Region> replicas;
};

std::vector<float> valuesAt(const SavedTensor& tensor, const Region& region)
{
    std::vector<float> values;
    for (const Index element : elementsOf(region, tensor.shape))
        values.push_back(tensor.values[element]);
    return values;
}

/// A made-up format with no mesh and no ranks. Each slice is a file of its own: "slice", and then the values.
class SliceFiles : public Checkpoint {
public:
    SliceFiles(const Scratch& scratch, const std::string& folder, const std::vector<SavedTensor>& tensors)
    {
        path = scratch.path(folder);
        files.reserve(1000); // the slices point into it
        for (const SavedTensor& tensor : tensors) {
            const auto save = [&](const Region& region) {
                const std::string bytes = "slice" + bytesOf(valuesAt(tensor, region));
                files.push_back(scratch.write(fmt::format("{}/{}.bin", folder, files.size()), bytes));
                return StoredSlice{.region = region, .file = &files.back(), .extents = {{5, std::ssize(bytes)}}};
            };
            StoredTensor& own = stored[tensor.name] = {this, tensor.name, parseDType("f32"), tensor.shape};
            std::ranges::transform(tensor.slices, std::back_inserter(own.slices), save);
            std::ranges::transform(tensor.replicas, std::back_inserter(own.replicas), save);
        }
        for (const auto& [name, tensor] : stored)
            names.push_back(name);
    }

    StoredTensor locate(std::string_view name) const override { return stored.at(std::string(name)); }

    std::map<std::string, StoredTensor> stored;
};

std::shared_ptr<const ShardedModel> modelOf(const std::shared_ptr<const SliceFiles>& checkpoint)
{
    ShardedModel model{.path = checkpoint->path,
                       .provenance = {LayoutSource::Whole},
                       .checkpoint = checkpoint,
                       .tensorSource = "shapes from the files"};
    for (const auto& [name, tensor] : checkpoint->stored)
        model.parameters.push_back(
            {.name = name,
             .tensor = {tensor.dtype, tensor.shape},
             .stages = {{.layout = std::make_shared<Layout>(Mesh(), std::vector<Cuts>(tensor.shape.size()))}},
             .storage = Storage::Slices});
    sortByName(model.parameters);
    return std::make_shared<const ShardedModel>(std::move(model));
}

Region box(Range rows, Range columns)
{
    return {{rows}, {columns}};
}

std::vector<float> counting(float first, std::size_t count)
{
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

/// Two heads. The target fuses them head by head: two rows of q, one of k, one of v. The source stacks k and v.
std::vector<MappedPart> fusing(const std::string& target)
{
    if (target != "qkv")
        return byName(target);
    return {{.source = "q", .to = Region{{{0, 2}, {4, 6}}, {{0, 3}}}},
            {"kv", Region{{{0, 1}}, {{0, 2}}, {{0, 3}}}, Region{{{2, 3}, {6, 7}}, {{0, 3}}}},
            {"kv", Region{{{1, 2}}, {{0, 2}}, {{0, 3}}}, Region{{{3, 4}, {7, 8}}, {{0, 3}}}}};
}

/// A right conversion, which a test may then damage. No slicing is a grid.
struct TestJob {
    Scratch scratch;
    std::vector<SavedTensor> from{
        {"q",
         {4, 3},
         counting(100, 12),
         {box({0, 1}, {0, 3}), box({1, 4}, {0, 2}), box({1, 4}, {2, 3})},
         {box({1, 4}, {2, 3})}},
        {"kv", {2, 2, 3}, counting(200, 12), {{{{0, 2}}, {{0, 2}}, {{0, 1}, {2, 3}}}, {{{0, 2}}, {{0, 2}}, {{1, 2}}}}},
        {"norm", {5}, counting(300, 5), {{{{0, 3}}}, {{{3, 5}}}}}};
    std::vector<SavedTensor> to{{"qkv",
                                 {8, 3},
                                 {100, 101, 102, 103, 104, 105, 200, 201, 202, 206, 207, 208,
                                  106, 107, 108, 109, 110, 111, 203, 204, 205, 209, 210, 211},
                                 {box({0, 5}, {0, 1}), box({0, 5}, {1, 3}), box({5, 8}, {0, 3})}},
                                {"norm", {5}, counting(300, 5), {{{{0, 5}}}}}};

    std::shared_ptr<SliceFiles> sourceFiles() const { return std::make_shared<SliceFiles>(scratch, "from", from); }
    std::shared_ptr<const ShardedModel> source() const { return modelOf(sourceFiles()); }
    std::shared_ptr<const ShardedModel> target() const
    {
        return modelOf(std::make_shared<SliceFiles>(scratch, "to", to));
    }
    CheckResult verify(const TensorMapping& mapping = fusing) const
    {
        return verifyConversion(*source(), *target(), mapping).result;
    }
};

std::string codesOf(const CheckResult& result)
{
    std::vector<std::string> codes;
    codes.reserve(result.findings.size());
    for (const Finding& finding : result.findings)
        codes.push_back(fmt::format("{} {}", finding.code, fmt::join(finding.parameters, " ")));
    return fmt::format("{}", fmt::join(codes, ", "));
}

/// Cuts the region again and again, along any dimension, and sometimes takes the middle out.
void cutAtRandom(const Region& region, int depth, std::vector<Region>& slices)
{
    const auto dim = static_cast<std::size_t>(pick(0, std::ssize(region) - 1));
    const Index length = lengthOf(region[dim]);
    if (depth == 0 || length < 2)
        return slices.push_back(region);
    const Index begin = pick(1, length - 1);
    const Index end = pick(begin + 1, length);
    Region inner = region;
    Region outer = region;
    inner[dim] = partAt(region[dim], Ranges{{begin, end}});
    outer[dim] = partAt(region[dim], Ranges{{0, begin}, {end, length}});
    cutAtRandom(inner, depth - 1, slices);
    cutAtRandom(outer, depth - 1, slices);
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler calls these by name
extern "C" void __cyg_profile_func_enter(void*, void*)
{
    ++mindSporeCalls;
}

extern "C" void __cyg_profile_func_exit(void*, void*) {}
// NOLINTEND(bugprone-reserved-identifier)

/// A framework needs only a Checkpoint and a model. Everything else must then work without MindSpore's code.
class OtherFrameworkTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase()
    {
        mindSporeCalls = 0;
        openModel({dataPath("runs/train")});
        QVERIFY2(mindSporeCalls > 0, "the mindspore folders are not being watched");
    }

    void init() { mindSporeCalls = 0; }
    void cleanup() { QCOMPARE(mindSporeCalls, 0); }

    void passesCheck()
    {
        const TestJob job;
        QCOMPARE(codesOf(checkModel(*job.source())), "");
        const CheckResult result = checkConversion({job.source(), job.target(), fusing});
        QCOMPARE(codesOf(result), "");
        QVERIFY(fmt::format("{}", fmt::join(result.notChecked, " ")).find("MindSpore") == std::string::npos);
        QCOMPARE(codesOf(checkConversion({job.source(), std::make_shared<ShardedModel>(mergedTarget(*job.source()))})),
                 "");
    }

    void checkFindsLostSlicesAndWrongMappings()
    {
        TestJob job;
        const auto files = job.sourceFiles();
        files->stored["q"].slices[1].file = nullptr;
        QCOMPARE(codesOf(checkModel(*modelOf(files))), "slice-missing q");
        QCOMPARE(codesOf(checkConversion({job.source(), job.target()})), "only-in-source kv q, only-in-target qkv");
        job.to[0] = {"qkv", {9, 3}, counting(0, 27), {box({0, 9}, {0, 3})}};
        QCOMPARE(codesOf(checkConversion({job.source(), job.target(), fusing})), "shape-differs qkv");
    }

    void extractsATensorAndAPartOfIt()
    {
        const TestJob job;
        const auto source = job.source();
        const auto extracted = [&](const char* name, const Region& region) {
            extractRegion(locateTensor(*source, name), region, job.scratch.path("x.npy"));
            return readText(job.scratch.path("x.npy")).substr(128);
        };
        QCOMPARE(extracted("q", wholeRegion({4, 3})), bytesOf(counting(100, 12)));
        QCOMPARE(extracted("kv", wholeRegion({2, 2, 3})), bytesOf(counting(200, 12)));
        QCOMPARE(extracted("q", {{{0, 1}, {3, 4}}, {{1, 3}}}), bytesOf({101, 102, 110, 111}));
    }

    void passesVerify()
    {
        const TestJob job;
        const Verification verified = verifyConversion(*job.source(), *job.target(), fusing);
        QCOMPARE(codesOf(verified.result), "");
        QCOMPARE(verified.tensors, 2);
        // Every value once on each side, and the replica of three values.
        QVERIFY(verified.bytes == Total{4} * (2 * (24 + 5) + 3));
    }

    void verifyFindsEveryWrongValue()
    {
        for (Index element = 0; element < 24; ++element) {
            TestJob job;
            job.to[0].values[element] = -1;
            const CheckResult result = job.verify();
            QCOMPARE(codesOf(result), "values-differ qkv");
            const std::string& message = result.findings[0].message;
            QVERIFY2(message.find(fmt::format("-1 at [{}, {}]", element / 3, element % 3)) != std::string::npos,
                     message.c_str());
        }
    }

    void verifyFindsAnotherRowOrderAndADamagedReplica()
    {
        TestJob job;
        const auto files = job.sourceFiles();
        writeFile(*files->stored["q"].replicas[0].file, "slice" + bytesOf({105, 108, 0}));
        QCOMPARE(codesOf(verifyConversion(*modelOf(files), *job.target(), fusing).result), "replicas-differ qkv");
        job.to[0].values = counting(100, 12);
        std::ranges::copy(counting(200, 12), std::back_inserter(job.to[0].values));
        QCOMPARE(codesOf(job.verify()), "rows-reordered qkv");
    }

    void verifyNamesWhatNoTargetUses()
    {
        TestJob job;
        job.to[0] = {"qkv", {2, 3}, counting(100, 6), {box({0, 2}, {0, 3})}};
        const CheckResult result = job.verify([](const std::string& target) {
            return target == "qkv" ? std::vector<MappedPart>{{.source = "q", .from = box({0, 2}, {0, 3})}}
                                   : byName(target);
        });
        QCOMPARE(codesOf(result), "tensor-missing kv, tensor-missing q");
        QVERIFY(result.findings[1].message.find("6 elements") != std::string::npos);
    }

    void isShownInEveryReport()
    {
        const TestJob job;
        const auto pair = std::make_shared<const ModelPair>(job.source(), job.target(), fusing);
        const auto report = std::make_shared<const ConversionReport>(pair);
        QCOMPARE(summaryText(*pair->source), "an unknown number of devices, 3 tensors");
        QCOMPARE(parameterTable(pair->source, report->measure).cells(0).at(2), "f32[2, 2, 3]");
        QCOMPARE(changeGroupTable(report).cells(0).at(0), "Rearranged");
        QCOMPARE(NeedsReport(*pair, report->measure).table({0, 1}).columns.size(), 3);
    }

    void readsAnyRegionOfAnySlicing()
    {
        QCOMPARE(checkProperty(60,
                               [] {
                                   // Rows of 2,000 elements are read one by one, and shorter runs through a window.
                                   const Shape shape =
                                       std::array{Shape{7, 5, 4}, Shape{40, 2000}, Shape{30'000, 3}}[pick(0, 2)];
                                   SavedTensor tensor{"w", shape, counting(0, checkedProduct(shape))};
                                   cutAtRandom(wholeRegion(shape), 3, tensor.slices);
                                   std::vector<Region> wanted;
                                   cutAtRandom(wholeRegion(shape), 2, wanted);
                                   const Region region = wanted[pick(0, std::ssize(wanted) - 1)];
                                   const Scratch scratch;
                                   const SliceFiles checkpoint(scratch, "w", {tensor});
                                   OpenFiles files;
                                   std::string bytes(4 * elementsIn(region), '\0');
                                   readRegion(checkpoint.locate("w"), region, bytes, files);
                                   require(bytes == bytesOf(valuesAt(tensor, region)), regionText(region));
                               }),
                 "");
    }
};

QTEST_GUILESS_MAIN(OtherFrameworkTest)
#include "other_framework_test.moc"
