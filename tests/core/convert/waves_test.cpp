#include "core/convert/waves.h"
#include "tests/support/conversions.h"
#include "tests/support/folders.h"
#include "tests/support/job.h"
#include "tests/support/support.h"

#include <fmt/format.h>

#include <atomic>
#include <numeric>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// Each tensor has a twin of its shape, with other values. Some are smaller than a block of the disk, and some larger.
Path writeTwins(const Scratch& scratch)
{
    std::vector<Tensor> tensors;
    for (const Index length : {40'000, 3, 16'384, 700, 50'000, 20'000}) {
        for (const char* twin : {"a", "b"}) {
            std::vector<float> values(length);
            std::iota(values.begin(), values.end(), static_cast<float>(tensors.size()));
            tensors.push_back({fmt::format("layers.{}.{}", tensors.size() / 2, twin), {length}, values});
        }
    }
    scratch.write("in/model-00001-of-00001.safetensors", safetensors(tensors));
    return scratch.path("in");
}

std::string twinOf(std::string name)
{
    name.back() = name.back() == 'a' ? 'b' : 'a';
    return name;
}

} // namespace

class WavesTest : public QObject {
    Q_OBJECT

private slots:
    void readATensorBackOnlyAfterTheLastWriteToItsBlocks()
    {
        for (const Container container : {Container::Safetensors, Container::Ckpt}) {
            const Scratch scratch;
            const ConvertPlan plan = planned({writeTwins(scratch)}, "merged", {scratch.path("out"), container});
            const std::vector<Wave> waves = wavesOf(plan.output, plan.mapping, 1);
            const auto blocksOf = [&](const OutputTensor* tensor) {
                const Range bytes = plan.output.weightFiles[0].layout->recordOf(tensor->name).extents[0];
                return std::views::iota(bytes.begin / diskBlockBytes, ceilDiv(bytes.end, diskBlockBytes));
            };
            std::set<Index> writtenLater;
            std::set<const OutputTensor*> settled;
            for (const Wave& wave : waves | std::views::reverse) {
                for (const OutputTensor* tensor : wave.settled) {
                    QVERIFY(settled.insert(tensor).second);
                    for (const Index block : blocksOf(tensor))
                        QVERIFY(!writtenLater.contains(block));
                }
                // The header is written after all values.
                writtenLater.insert(0);
                for (const OutputTensor* tensor : wave.batches | std::views::join)
                    std::ranges::copy(blocksOf(tensor), std::inserter(writtenLater, writtenLater.end()));
            }
            QCOMPARE(settled.size(), 12);
            QVERIFY(waves.back().settled.size() < 6);
        }
    }

    void writeEveryValue()
    {
        for (const Container container : {Container::Safetensors, Container::Ckpt}) {
            const Scratch scratch;
            const Path source = writeTwins(scratch);
            QCOMPARE(
                convert({source}, "merged", {.folder = scratch.path("out"), .container = container, .waveBytes = 1}),
                "");
            const Path output = scratch.path(container == Container::Ckpt ? "out/model.ckpt" : "out");
            QCOMPARE(convert({output}, "merged", {scratch.path("back")}), "");
            QCOMPARE(firstDifference(tensorsIn(scratch.path("back")), tensorsIn(source)), "");
        }
    }

    void noticeAWrongCopyOfAnyTensor()
    {
        const Scratch scratch;
        const ConvertOptions options{.folder = scratch.path("out"), .waveBytes = 1};
        const ConvertPlan sound = planned({writeTwins(scratch)}, "merged", options);
        for (const OutputTensor& victim : sound.output.tensors) {
            ConvertPlan faulty = planned({scratch.path("in")}, "merged", options);
            // The waves ask for a tensor's source first, then the copy, and then the comparison.
            std::atomic<int> calls = 0;
            faulty.mapping = [&](const std::string& name) {
                const bool errs = name == victim.name && ++calls == 2;
                return std::vector<MappedPart>{{errs ? twinOf(name) : name}};
            };
            const ConvertOutcome outcome = runConversion(faulty);
            QCOMPARE(problemsOf(outcome.result), "values-differ");
            QCOMPARE(outcome.result.findings.front().parameters, std::vector{victim.name});
            QVERIFY(!std::filesystem::exists(options.folder));
        }
    }
};

QTEST_APPLESS_MAIN(WavesTest)
#include "waves_test.moc"
