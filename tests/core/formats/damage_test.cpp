#include "core/base/text.h"
#include "core/formats/pickle.h"
#include "core/formats/weight_file.h"
#include "tests/support/conversions.h"
#include "tests/support/job.h"

#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

#define SAYS(finding, part) QVERIFY2((finding).message.find(part) != std::string::npos, (finding).message.c_str())

/// The first error of opening and checking the path.
Finding firstError(const OpenRequest& request)
{
    return errorOf([&] {
        for (const Finding& finding : checkModel(openModel(request)).findings) {
            if (finding.severity == Severity::Error)
                throw InputError(finding);
        }
    });
}

std::string safetensorsWith(const std::string& header, std::size_t dataBytes)
{
    const std::uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + std::string(dataBytes, '\0');
}

/// A copy of recorded files, in which one text is replaced wherever it occurs.
Path altered(const Scratch& scratch, const char* folder, const std::string& from, const std::string& to)
{
    for (const auto& entry : fs::directory_iterator(dataPath(folder)))
        scratch.write("saved/" + entry.path().filename().string(), replacedText(readText(entry.path()), from, to));
    return scratch.path("saved");
}

const std::vector<Entry> rows{{"w", flatLayout({2}, {0, -1}), {4, 2}}};

} // namespace

/// Each kind of damage gets an error that says what is wrong.
class DamageTest : public QObject {
    Q_OBJECT

private slots:
    void inSafetensors()
    {
        for (const auto& [shape, offsets, bytes, said] : {std::tuple("2", "8,0", 8, "the offsets [8, 0]"),
                                                          {"1", "4,8", 8, "but the data before it ends"},
                                                          {"1", "0,4", 7, "3 bytes after its last tensor"},
                                                          {"-2", "0,8", 8, "the impossible shape [-2]"},
                                                          {"3", "0,8", 8, "has 8 bytes for w"}}) {
            const Scratch scratch;
            const std::string header =
                fmt::format("{{\"w\":{{\"dtype\":\"F32\",\"shape\":[{}],\"data_offsets\":[{}]}}}}", shape, offsets);
            const Finding error = firstError({scratch.write("model.safetensors", safetensorsWith(header, bytes))});
            QCOMPARE(error.code, "file-damaged");
            SAYS(error, said);
        }
    }

    void inACkpt()
    {
        const Tensor tensor{"w", {2}, {1, 2}};
        const std::string sound = checkpointProto({tensor});
        for (const auto& [bytes, said] :
             {std::pair(sound + "\x10\x01", "no tensor record at byte"),
              {sound + replacedText(sound, "\x1a\x08", "\x22\x08"), "a malformed tensor record"},
              // The middle record ends before a field's value, inside a name, and inside a type's name.
              {fmt::format("{0}\x0a\x01\x1a{0}", sound), "a malformed tensor record"},
              {fmt::format("{0}\x0a\x03\x0a\x03v{0}", sound), "a malformed tensor record"},
              {fmt::format("{0}\x0a\x07\x0a\x01v\x12\x02\x12\x03{0}", sound), "a malformed tensor record"},
              {checkpointProto({tensor, {"v", {1}, {1}}, tensor}), "two tensors named w"}}) {
            const Scratch scratch;
            SAYS(firstError({scratch.write("w.ckpt", bytes)}), said);
        }
    }

    void inAPickle()
    {
        for (const auto& [bytes, said] : {std::pair("K\x01."s, "does not begin like a pickle"),
                                          {"\x80\x02\xff."s, "unknown pickle code 0xff"},
                                          {"\x80\x02t."s, "lacks a mark"},
                                          {"\x80\x02K\x01r\xff\xff\x00\x00."s, "out of order"}})
            SAYS(errorOf([text = bytes] { const Pickle pickle(text); }), said);
        const Pickle number("\x80\x02K\x07."s);
        const Pickle list("\x80\x02]."s);
        QCOMPARE(number.root().integer(), 7);
        SAYS(errorOf([&] { number.root().text(); }), "text");
        SAYS(errorOf([&] { number.root().size(); }), "a list or a dictionary");
        SAYS(errorOf([&] { list.root().integer(); }), "an integer");
        SAYS(errorOf([&] { list.root()[0]; }), "at least 1 item");
    }

    void inPyTorchsFiles()
    {
        for (const auto& [folder, from, to, said] :
             {std::tuple("pytorch/ranks", "data.pkl"s, "data.xyz"s, "without the member data.pkl"),
              {"pytorch/ranks", "data/1"s, "data/0"s, "two members called"},
              {"pytorch/ranks", "Shard"s, "Shred"s, "Shred"},
              {"pytorch/dcp", "PK\3\4"s, "PK\3\5"s, "zip"},
              {"pytorch/zstd", "stream.zstd/1"s, "stream.lzma/1"s, "the extension stream.lzma"},
              {"pytorch/zstd", "\x28\xb5\x2f\xfd"s, "\x28\xb5\x2f\x00"s, "damaged zstd frame"},
              {"pytorch/shards", "DCP_SHARDING_INFO"s, "DCP_SHARDING_LOST"s, "no DCP_SHARDING_INFO"}}) {
            const Scratch scratch;
            SAYS(firstError({altered(scratch, folder, from, to)}), said);
        }
    }

    void shardsOfTwoSaves()
    {
        const Scratch scratch;
        fs::copy(dataPath("pytorch/shards"), scratch.path("saved"));
        fs::copy(scratch.path("saved/shard-00001-model-00001-of-00001.safetensors"),
                 scratch.path("saved/shard-00001-model-00001-of-00002.safetensors"));
        QCOMPARE(firstError({scratch.path("saved")}).code, "weights-ambiguous");
    }

    void inAYaml()
    {
        for (const auto& [text, said] : {std::pair("# nothing\n", "is empty"),
                                         {"- model\n", "has no keys"},
                                         {"model: {<<: 3}\n", "must name a map"}}) {
            const Scratch scratch;
            SAYS(firstError({scratch.write("run.yaml", text)}), said);
        }
    }

    void inAnIndex()
    {
        const Scratch scratch;
        scratch.write("saved/part0.safetensors", safetensors({wholeTensorOf(rows[0])}));
        scratch.write("saved/param_name_map.json", "{}");
        SAYS(firstError({scratch.path("saved")}), "lists no tensors");
    }

    void anAmbiguousRunIsRefused()
    {
        for (const auto& [first, second, said] :
             {std::tuple("checkpoint/rank_0/a-1_5.ckpt", "checkpoint/rank_00/a-1_5.ckpt", "two folders for rank 0"),
              {"weights/rank_0/a-1_5.ckpt", "ckpt/rank_0/a-1_5.ckpt", "several folders of weights"},
              {"checkpoint/rank_0/a-1_5.ckpt", "checkpoint/rank_0/a-2_5.ckpt", "step 5 in several epochs"}}) {
            const Scratch scratch;
            scratch.write("strategy.json", strategyJson(rows));
            for (const char* file : {first, second})
                scratch.write(file, checkpointProto(slicesOf(rows).at(0)));
            const Finding error = firstError({.path = scratch.path(), .step = {5}});
            QCOMPARE(error.code, "weights-ambiguous");
            SAYS(error, said);
        }
    }

    void aPrefixMustNotJoinTwoNames()
    {
        const Scratch scratch;
        const Path file = scratch.write("w.safetensors", safetensors({{"net.w", {2}, {1, 2}}, {"w", {2}, {3, 4}}}));
        QCOMPARE(firstError({.path = file, .stripPrefix = "net."}).code, "tensor-duplicate");
    }

    void theNumberOfDevicesMustFit()
    {
        QCOMPARE(firstError({.path = dataPath("runs/train"), .devices = 3}).code, "devices-invalid");
        QCOMPARE(firstError({.path = dataPath("pytorch/dcp"), .devices = 3}).code, "devices-invalid");
    }

    void anImpossibleConversionWritesNothing()
    {
        const Scratch scratch;
        const Path out = scratch.path("out");
        const auto refusal = [&](const ConvertOptions& options) {
            std::string problems;
            const Finding error = errorOf([&] { problems = convert({dataPath("qwen3/hf")}, "hf", options); });
            return problems.empty() ? error.code : problems;
        };
        QCOMPARE(refusal({.folder = out, .container = Container::Ckpt}), "target-unwritable");
        QCOMPARE(refusal({.folder = out, .filter = {{"*"}}}), "nothing-to-write");
        QVERIFY(!fs::exists(out));
        QCOMPARE(refusal({scratch.write("out", "mine")}), "output-exists");
        QCOMPARE(readText(out), "mine");
    }

    void verifyNamesLostStateAndUncutTensors()
    {
        const Scratch scratch;
        std::vector<Entry> trained = rows;
        trained.push_back({"adam_m.w", rows[0].layout, rows[0].shape});
        const Path strategy = scratch.write("strategy.json", strategyJson(trained));
        const OpenRequest source{strategy, writeRanks(scratch, "source", slicesOf(trained))};
        const std::string lost = verify(source, strategy.string(), {writeRanks(scratch, "lost", slicesOf(rows))});
        QVERIFY2(lost.find("state-not-saved") != std::string::npos, lost.c_str());
        const std::vector whole{wholeTensorOf(trained[0]), wholeTensorOf(trained[1])};
        const std::string uncut =
            verify(source, strategy.string(), {writeRanks(scratch, "uncut", {{0, whole}, {1, whole}})});
        QVERIFY2(uncut.find("weights-whole") != std::string::npos, uncut.c_str());
    }
};

QTEST_APPLESS_MAIN(DamageTest)
#include "damage_test.moc"
