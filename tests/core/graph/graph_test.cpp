#include "core/base/text.h"
#include "core/graph/choices.h"
#include "core/graph/graph_file.h"
#include "core/plan/executor.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

using namespace shardscope;
using namespace shardscope::test;

namespace {

using Status = OperatorAnalysis::Status;
using Why = Collective::Why;

Graph bundled(std::string_view name)
{
    return parseGraph(readText(sourcePath("resources/graphs") / name));
}

/// One operator, named y, on the parameters p0, p1, ….
Graph singleOperator(Index devices, const std::string& type, const Json& shapes, const Json& attributes,
                     const Json& strategy)
{
    Json file{{"devices", devices}};
    Json node{{"name", "y"}, {"op", type}, {"attrs", attributes}, {"strategy", strategy}};
    for (const Json& shape : shapes) {
        const std::string name = fmt::format("p{}", file["tensors"].size());
        file["tensors"][name] = {{"shape", shape}, {"parameter", true}};
        node["inputs"].push_back(name);
    }
    file["operators"] = Json::array({node});
    return parseGraph(file.dump());
}

std::string graphWith(std::string_view operators, std::string_view head = R"("devices": 8)")
{
    return fmt::format(R"({{{}, "tensors": {{"x": {{"shape": [16, 32]}}, "w": {{"shape": [32, 8], "parameter": true}}}},
                          "operators": [{}]}})",
                       head, operators);
}

/// The first error, whether reading or analysing finds it.
Finding firstError(const std::string& text)
{
    return errorOf([&] {
        for (const Finding& finding : analyse(parseGraph(text)).findings) {
            if (finding.severity == Severity::Error)
                throw InputError(finding);
        }
    });
}

std::string collectivesText(const Graph& graph, Rank rank)
{
    std::vector<std::string> texts;
    for (const Collective& each : analyse(graph).collectives) {
        if (each.stage == graph.stageOf(rank))
            texts.push_back(fmt::format("{} {} {}", nameOf(each.why), primitiveName(each.kind),
                                        listText(groupOf(graph, each, rank))));
    }
    return fmt::format("{}", fmt::join(texts, "; "));
}

/// What a case of MindSpore's unit tests can assert.
Json observed(const Graph& graph, const Analysis& analysis)
{
    Json seen{{"valid", analysis.valid()}, {"forward_comm", Json::array()}, {"mirrored_inputs", Json::array()}};
    if (!analysis.valid())
        return seen;
    // Those tests take a Reshape on its own, with no parameter before it to move the repeat axis to the left.
    const OperatorAnalysis& result = analysis.operators[0];
    const Call call = callOf(graph, analysis, 0);
    const OperatorPlacement placement =
        result.placement ? *result.placement
                         : placeByStrategy(*result.rule, result.rule->bind(call), call, *graph.operators[0].strategy);
    seen["dev_matrix"] = placement.mesh.sizes();
    for (const auto& [side, tensors] : {std::pair("input", placement.inputs), std::pair("output", placement.outputs)}) {
        for (const Sharding& held : tensors) {
            Json map = Json::array();
            for (const std::vector<Index>& axes : held.layout().written()->tensorMap)
                map.push_back(axes[0]);
            seen[fmt::format("{}_maps", side)].push_back(map);
            seen[fmt::format("{}_slice_shapes", side)].push_back(held.largestLocalShape());
        }
    }
    for (const Collective& each : analysis.collectives) {
        if (each.why == Why::Forward)
            seen["forward_comm"].push_back(primitiveName(each.kind));
        if (each.why == Why::Gradient)
            seen["mirrored_inputs"].push_back(*each.input);
    }
    return seen;
}

std::string mismatchWithUnitTest(Json recorded)
{
    const bool fully = recorded["attrs"].value("fully_use_devices", false);
    recorded["attrs"].erase("fully_use_devices");
    const Graph graph = singleOperator(recorded["devices"], recorded["op"], recorded["inputs"], recorded["attrs"],
                                       recorded["strategy"]);
    const Analysis analysis = analyse(graph);
    Json seen = observed(graph, analysis);
    if (recorded["expect"].contains("strategy_count"))
        seen["strategy_count"] =
            searchedStrategies(*analysis.operators[0].rule, callOf(graph, analysis, 0), fully).size();
    for (const auto& [key, expected] : recorded["expect"].items()) {
        Json actual = seen[key];
        for (std::size_t index = 0; expected.is_array() && index < std::min(expected.size(), actual.size()); ++index)
            actual[index] = expected[index].is_null() ? Json() : actual[index];
        const bool atLeast = key == "mirrored_inputs" && !expected.empty();
        if (atLeast ? !std::includes(actual.begin(), actual.end(), expected.begin(), expected.end())
                    : actual != expected)
            return fmt::format("{} is {} in {}", key, actual.dump(), recorded.dump());
    }
    return {};
}

/// Einsum by brute force; as PReLU it leaves positive values alone.
struct Formula {
    std::string left;
    std::string right;
    std::string result;
    bool prelu = false;

    Array apply(const Array& a, const Array& b) const
    {
        std::map<char, Index> sizes;
        for (const auto& [letters, array] : {std::pair(&left, &a), std::pair(&right, &b)}) {
            for (std::size_t dim = 0; dim < letters->size(); ++dim)
                sizes[(*letters)[dim]] = std::max(sizes[(*letters)[dim]], array->shape[dim]);
        }
        Array out;
        for (const char letter : result)
            out.shape.push_back(sizes[letter]);
        out.values.resize(checkedProduct(out.shape));
        Index combinations = 1;
        for (const auto& [letter, size] : sizes)
            combinations *= size;
        for (Index number = 0; number < combinations; ++number) {
            std::array<Index, 128> at{};
            Index rest = number;
            for (const auto& [letter, size] : sizes)
                at[letter] = std::exchange(rest, rest / size) % size;
            const auto offset = [&](const std::string& letters, const Shape& shape) {
                Index flat = 0;
                for (std::size_t dim = 0; dim < letters.size(); ++dim)
                    flat = flat * shape[dim] + at[letters[dim]] % shape[dim];
                return flat;
            };
            const double x = a.values[offset(left, a.shape)];
            out.values[offset(result, out.shape)] += prelu && x > 0 ? x : x * b.values[offset(right, b.shape)];
        }
        return out;
    }
};

Array scrambled(const Shape& shape, Index seed)
{
    Array array{.shape = shape};
    for (Index index = 0; index < checkedProduct(shape); ++index)
        array.values.push_back(static_cast<double>((index * index * 31 + index * 17 + seed) % 23 - 11));
    return array;
}

/// The blocks end to end along `dim`.
Array joined(const std::vector<Array>& blocks, std::size_t dim)
{
    Array all{.shape = blocks[0].shape};
    all.shape[dim] *= std::ssize(blocks);
    const Index run = checkedProduct(std::span(blocks[0].shape).subspan(dim));
    for (Index begin = 0; begin < std::ssize(blocks[0].values); begin += run) {
        for (const Array& block : blocks)
            all.values.insert(all.values.end(), block.values.begin() + begin, block.values.begin() + begin + run);
    }
    return all;
}

/// Runs a collective as a communication library would, knowing only its kind and its groups.
Shards communicate(const Graph& graph, const Collective& collective, const Shards& shards)
{
    Shards after;
    for (Rank rank = 0; rank < std::ssize(shards); ++rank) {
        const std::vector<Rank> group = groupOf(graph, collective, rank);
        std::vector<Array> blocks;
        blocks.reserve(group.size());
        for (const Rank member : group)
            blocks.push_back(shards[member]);
        if (collective.kind == StepKind::AllGather) {
            after.push_back(joined(blocks, 1 - *collective.input));
            continue;
        }
        Array& sum = after.emplace_back(blocks[0]);
        for (const Array& block : std::span(blocks).subspan(1))
            std::ranges::transform(sum.values, block.values, sum.values.begin(), std::plus());
        if (collective.kind == StepKind::ReduceScatter) {
            const Index length = std::ssize(sum.values) / std::ssize(group);
            const auto begin = sum.values.begin() + (std::ranges::find(group, rank) - group.begin()) * length;
            sum.values = std::vector(begin, begin + length);
            sum.shape[0] /= std::ssize(group);
        }
    }
    return after;
}

std::string mismatchOnShards(const Graph& graph, const Formula& formula)
{
    const Analysis analysis = analyse(graph);
    const OperatorPlacement& placement = *analysis.operators[0].placement;
    const std::array wholes{scrambled(placement.inputs[0].shape(), 3), scrambled(placement.inputs[1].shape(), 7)};
    std::array inputs{split(wholes[0], placement.inputs[0]), split(wholes[1], placement.inputs[1])};
    for (const Collective& each : analysis.collectives) {
        if (each.why == Why::Forward && each.input)
            inputs[*each.input] = communicate(graph, each, inputs[*each.input]);
    }
    Shards results;
    for (Rank rank = 0; rank < graph.devices(); ++rank)
        results.push_back(formula.apply(inputs[0][rank], inputs[1][rank]));
    for (const Collective& each : analysis.collectives) {
        if (each.why == Why::Forward && !each.input)
            results = communicate(graph, each, results);
    }
    return results == split(formula.apply(wholes[0], wholes[1]), placement.outputs[0]) ? "" : graphText(graph);
}

} // namespace

class GraphTest : public QObject {
    Q_OBJECT

private slots:
    void matchesMindSporesUnitTests()
    {
        const std::vector<Json> cases = readJsonLines(dataPath("operators.jsonl"));
        QCOMPARE(cases.size(), 89U);
        for (const Json& recorded : cases)
            QCOMPARE(mismatchWithUnitTest(recorded), std::string());
    }

    void followsTheWorkedExample()
    {
        Graph graph = bundled("two-MatMuls.json");
        graph.stages = {16, 4};
        QCOMPARE(
            collectivesText(graph, 6),
            std::string("forward AllReduce [2, 6]; redistribution AllGather [4, 5, 6, 7]; forward AllReduce [2, 6]; "
                        "gradient AllReduce [6, 14]; gradient AllReduce [6, 14]"));
        QCOMPARE(collectivesText(graph, 17), std::string());
        const Analysis analysis = analyse(graph);
        const auto heldBy6 = [](const Sharding& sharding) { return regionText(*sharding.regionOf(6)); };
        QCOMPARE(heldBy6(analysis.operators[0].placement->outputs[0]), std::string("[0:32, 32:48]"));
        QCOMPARE(heldBy6(analysis.operators[1].placement->inputs[0]), std::string("[0:32, 32:64]"));
        QCOMPARE(heldBy6(analysis.operators[1].placement->inputs[1]), std::string("[32:64, 64:96]"));

        const auto figures = [](const Score& score) {
            return fmt::format("{} {} {} {:.3f}", score.computation, score.forward, score.backward,
                               score.communication);
        };
        QCOMPARE(figures(*analysis.operators[0].score), std::string("5120 2048 1024 3073.024"));
        QCOMPARE(figures(analysis.edgeScore), std::string("22528 4096 1024 8192.000"));
        QCOMPARE(figures(*analysis.operators[1].score), std::string("12288 4096 4096 5124.096"));
        QCOMPARE(analysis.score().total(), 6595584.0);
        QCOMPARE(bytesText(analysis.collectives[1].received), std::string("6 KiB"));

        graph.setStrategy(0, ShardStrategy{{2, 1}, {1, 8}});
        graph.setStrategy(1, ShardStrategy{{2, 8}, {8, 1}});
        QVERIFY(collectivesText(graph, 6).starts_with("forward AllReduce [0, 1, 2, 3, 4, 5, 6, 7]; gradient"));
    }

    void computesTheWholeResultOnShards_data()
    {
        QTest::addColumn<QString>("type");
        QTest::addColumn<QString>("shapes");
        QTest::addColumn<QString>("attributes");
        QTest::addColumn<QString>("einsum");
        QTest::newRow("plain") << "MatMul" << "[[8,8],[8,8]]" << "{}" << "mk,kn,mn";
        QTest::newRow("transposed") << "MatMul" << "[[4,8],[2,4]]" << R"({"transpose_a":true,"transpose_b":true})"
                                    << "km,nk,mn";
        QTest::newRow("batch") << "BatchMatMul" << "[[8,2,4],[8,4,2]]" << "{}" << "bmk,bkn,bmn";
        QTest::newRow("broadcast") << "BatchMatMul" << "[[2,1,2,4],[4,4,2]]" << "{}" << "abmk,bkn,abmn";
        QTest::newRow("count") << "TensorDot" << "[[2,4,2],[4,2,4]]" << R"({"axes":2})" << "abc,bcd,ad";
        QTest::newRow("outer") << "TensorDot" << "[[4],[2,4]]" << R"({"axes":0})" << "a,bc,abc";
        QTest::newRow("lists") << "TensorDot" << "[[2,4,4],[6,4,2]]" << R"({"axes":[[0,-1],[2,1]]})" << "abc,dca,bd";
        QTest::newRow("pair") << "TensorDot" << "[[4,2],[2,4]]" << R"({"axes":[0,1]})" << "ab,ca,bc";
        QTest::newRow("channels") << "PReLU" << "[[4,4,2],[4]]" << "{}" << "bcd,c,bcd";
        QTest::newRow("one slope") << "PReLU" << "[[4,4],[1]]" << "{}" << "bc,c,bc";
    }

    void computesTheWholeResultOnShards()
    {
        QFETCH(QString, type);
        QFETCH(QString, shapes);
        QFETCH(QString, attributes);
        QFETCH(QString, einsum);
        const QStringList terms = einsum.split(',');
        const Formula formula{terms[0].toStdString(), terms[1].toStdString(), terms[2].toStdString(), type == "PReLU"};
        Graph graph = singleOperator(8, type.toStdString(), parseJson(shapes.toStdString()),
                                     parseJson(attributes.toStdString()), {});
        const Choices choices = rankStrategies(graph, analyse(graph), 0);
        QVERIFY(choices.ranked.size() >= 8);
        for (const Choice& choice : choices.ranked) {
            graph.setStrategy(0, choice.strategy, choice.outStrategy);
            QCOMPARE(mismatchOnShards(graph, formula), std::string());
        }
    }

    void listsEveryValidStrategy()
    {
        for (const auto& [type, devices] : {std::pair("MatMul", 8), {"MatMul", 24}, {"Gather", 8}, {"Add", 8}}) {
            Graph graph = singleOperator(devices, type, parseJson("[[24,24],[24,24]]"), {}, {});
            std::set<ShardStrategy> listed;
            for (const Choice& choice : rankStrategies(graph, analyse(graph), 0).ranked)
                listed.insert(choice.strategy);
            const Shape cuts = devices == 8 ? Shape{1, 2, 4, 8} : Shape{1, 2, 3, 4, 6, 8, 12, 24};
            const std::size_t count = cuts.size();
            std::set<ShardStrategy> valid;
            for (std::size_t n = 0; n < count * count * count * count; ++n) {
                graph.setStrategy(0, ShardStrategy{{cuts[n % count], cuts[n / count % count]},
                                                   {cuts[n / count / count % count], cuts[n / count / count / count]}});
                if (analyse(graph).valid())
                    valid.insert(*graph.operators[0].strategy);
            }
            QVERIFY2(listed == valid, type);
        }
    }

    void givesAnOddFactorToOneDimension()
    {
        const Attributes none;
        const auto strategies = searchedStrategies(*findRule("ReLU"), {none, {{6, 6}}, 6, 6}, true);
        std::string all;
        for (const ShardStrategy& strategy : strategies)
            all += listText(strategy[0]);
        QCOMPARE(all, std::string("[3, 1][1, 3][3, 2][1, 6][6, 1][2, 3][1, 1]"));
    }

    void ranksByWhatTheWholeGraphWouldCost()
    {
        const Graph graph = bundled("attention-block.json");
        const Analysis analysis = analyse(graph);
        const OperatorId id = *graph.find("qkv");
        const Choices choices = rankStrategies(graph, analysis, id);
        QVERIFY(std::ranges::is_sorted(choices.ranked, {}, &Choice::score));
        std::set<Index> remainders;
        for (const Choice& choice : choices.ranked) {
            Graph edited = graph;
            edited.setStrategy(id, choice.strategy, choice.outStrategy);
            remainders.insert(std::llround(analyse(edited).score().total() - *choice.score));
        }
        QVERIFY(choices.ranked.size() > 20 && *remainders.rbegin() - *remainders.begin() <= 1);
    }

    void sendsBetweenStages()
    {
        const std::string operators = R"({"name": "a", "op": "ReLU", "inputs": ["x"], "strategy": [[4, 1]]},
            {"name": "b", "op": "MatMul", "inputs": ["a", "w"], "strategy": [[2, 1], [1, 2]], "stage": 1})";
        QCOMPARE(collectivesText(parseGraph(graphWith(operators, R"("devices": 8, "stages": 2)")), 5),
                 std::string("pipeline Send []; redistribution AllGather [4, 5]; gradient AllReduce [5, 7]"));
        const Graph twoUsers =
            parseGraph(graphWith(operators + R"(, {"name": "c", "op": "Tanh", "inputs": ["a"], "stage": 1})",
                                 R"("devices": 8, "stages": 2)"));
        QCOMPARE(std::ranges::count(analyse(twoUsers).collectives, Why::Pipeline, &Collective::why), 1);
        QCOMPARE(collectivesText(parseGraph(graphWith(operators, R"("stages": [16, 4])")), 16),
                 std::string("pipeline Send []; gradient AllReduce [16, 18]"));
    }

    void takesLayoutsOutright()
    {
        const Graph graph = parseGraph(graphWith(R"*(
            {"name": "a", "op": "Fused", "inputs": ["x", "w"], "outputs": [{"shape": [16, 8]}],
             "in_layouts": ["dp=2, tp=4 (dp, None)", "dp=2, tp=4 (None, tp)"], "out_layouts": ["dp=2, tp=4 (dp, tp)"]},
            {"name": "b", "op": "Cast", "inputs": ["a"], "attrs": {"dtype": "f16"}},
            {"name": "c", "op": "Softmax", "inputs": ["b"], "in_layouts": ["dp=2, tp=4 (dp, None)"]},
            {"name": "d", "op": "Mystery", "inputs": ["c"], "outputs": [{"shape": [16]}]},
            {"name": "e", "op": "ReLU", "inputs": ["d"]})*"));
        QCOMPARE(collectivesText(graph, 1),
                 std::string("redistribution AllGather [0, 1, 2, 3]; gradient AllReduce [1, 5]"));
        const Analysis analysis = analyse(graph);
        QCOMPARE(bytesText(analysis.collectives[0].bytes), std::string("32 B"));
        QCOMPARE(analysis.operators[3].status, Status::NotAnalysed);
        QVERIFY(analysis.findings.empty() && !analysis.operators[4].edges[0] && analysis.operators[4].placement);
        QCOMPARE(graphText(parseGraph(graphText(graph))), graphText(graph));
    }

    void goesOnPastAnInvalidStrategy()
    {
        Graph graph = bundled("megatron-MLP.json");
        graph.setStrategy(0, ShardStrategy{{2, 2}, {4, 1}});
        const Analysis analysis = analyse(graph);
        QCOMPARE(analysis.findings.size(), 1U);
        QVERIFY(analysis.operators[0].reason.find("must be cut alike") != std::string::npos);
        QVERIFY(analysis.operators[3].placement && analysis.collectives[0].at == 3);
        QVERIFY(!rankStrategies(graph, analysis, 0).ranked.empty());
    }

    void refusesAParameterCutInTwoWays()
    {
        const auto codeWith = [](std::string_view second) {
            return firstError(
                       graphWith(fmt::format(R"({{"name": "a", "op": "ReLU", "inputs": ["w"], "strategy": [[2, 4]]}},
                {{"name": "b", "op": "Tanh", "inputs": ["w"], "strategy": [{}]}})",
                                             second)))
                .code;
        };
        QCOMPARE(codeWith("[4, 2]"), std::string("parameter-layouts-differ"));
        QCOMPARE(codeWith("[2, 4]"), std::string("no error"));
    }

    void warnsOfWhatMindSporeDoesOtherwise()
    {
        const auto code = [](const Graph& graph) { return analyse(graph).findings.at(0).code; };
        QCOMPARE(code(singleOperator(8, "TensorDot", parseJson("[[8,4],[4,8]]"), parseJson(R"({"axes": [1, 0]})"), {})),
                 std::string("mindspore-rejects"));
        QCOMPARE(code(singleOperator(8, "MatMul", parseJson("[[8,8],[8,8]]"), {{"transposeB", true}}, {})),
                 std::string("attribute-unknown"));
        Graph batched = singleOperator(8, "BatchMatMul", parseJson("[[4,16,8],[4,8,8]]"), {}, {});
        batched.setStrategy(0, ShardStrategy{{2, 2, 2}, {2, 2, 1}}, ShardStrategy{{2, 4, 1}});
        QCOMPARE(code(batched), std::string("out-strategy-misapplied"));
        QCOMPARE(analyse(batched).operators[0].placement->outputs[0].largestLocalShape(), (Shape{1, 8, 8}));
    }

    void refusesWhatItWouldPassOver()
    {
        const auto codeOf = [](std::string_view tensor, std::string_view node) {
            const std::string text = fmt::format(
                R"({{"devices": 2, "tensors": {{"a": {{"shape": [4, 4]}}, "x": {{"shape": [4, 4]{}}}}}, "operators": [
                    {{"name": "first", "op": "ReLU", "inputs": ["a"]}}, {{"name": "y", "inputs": ["x"], {}}}]}})",
                tensor, node);
            const Finding error = errorOf([&] {
                for (const Finding& finding : analyse(parseGraph(text)).findings) {
                    if (finding.severity == Severity::Error)
                        throw InputError(finding);
                }
            });
            return error.code;
        };
        const char* relu = R"("op": "ReLU")";
        for (const auto& [tensor, node, code] :
             {std::tuple(R"(, "paramter": true)", relu, "key-unknown"),
              {R"(, "trainable": true)", relu, "graph-invalid"},
              {R"(, "optimizer_shards": 2)", relu, "graph-invalid"},
              {R"(, "layout": "x=2 (None, None) partial=x reduction=max")", relu, "layout-invalid"},
              {"", R"("op": "ReLU", "stratgy": [[1, 2]])", "key-unknown"},
              {"", R"("op": "ReLU", "outputs": [{"shape": [4, 4], "type": "f16"}])", "key-unknown"},
              {"", R"("op": "Softmax", "attrs": {"dim": 0})", "attribute-unknown"},
              {"", R"("op": "ReLU", "attrs": {"dtype": "f16"})", "attribute-unknown"},
              {"", R"("op": "StridedSlice", "attrs": {"begin": [1], "end": [2], "end_mask": 1})", "attribute-unknown"}})
            QCOMPARE(codeOf(tensor, node), std::string(code));
        for (const char* node : {R"("op": "Elu", "comment": "", "attrs": {"alpha": 0.5, "comment": ""})",
                                 R"("op": "StridedSlice", "attrs": {"begin": [1], "end": [2], "end_mask": 0})"})
            QCOMPARE(codeOf("", node), codeOf("", relu));
    }

    void namesTheNodeAtFault_data()
    {
        QTest::addColumn<QString>("rest");
        QTest::addColumn<QString>("code");
        QTest::addColumn<QString>("phrase");
        const auto row = [](const char* name, const char* rest, const char* code, const char* phrase) {
            QTest::newRow(name) << rest << code << phrase;
        };
        row("own input", R"("op": "ReLU", "inputs": ["bad"])", "graph-cycle", "bad → bad");
        row("cycle", R"("op": "ReLU", "inputs": ["b"]}, {"name": "b", "op": "ReLU", "inputs": ["bad"])", "graph-cycle",
            "bad → b → bad");
        row("operator", R"("op": "Matmul", "inputs": ["x", "w"])", "operator-unknown", "Matmul");
        row("input", R"("op": "ReLU", "inputs": ["nope"])", "input-unknown", "nope");
        row("shapes", R"("op": "MatMul", "inputs": ["w", "x"])", "shape-mismatch", "[16, 32] has size 16");
        row("too few inputs", R"("op": "MatMul", "inputs": ["x"])", "inputs-invalid", "2 inputs");
        row("flat strategy", R"("op": "ReLU", "inputs": ["x"], "strategy": [2, 4])", "graph-invalid",
            "lists of integers");
        row("fraction", R"("op": "ReLU", "inputs": ["x"], "strategy": [[2.5, 1]])", "json-wrong-type", "2.5");

        row("too many devices", R"("op": "ReLU", "inputs": ["x"], "strategy": [[4, 4]])", "strategy-invalid",
            "16 devices");
        row("pinned", R"("op": "Softmax", "inputs": ["x"], "strategy": [[1, 2]])", "strategy-invalid",
            "needs it whole");
        row("stage", R"("op": "ReLU", "inputs": ["x"], "stage": 1)", "graph-invalid", "stage 1");
        row("axis", R"("op": "Concat", "inputs": ["x"], "attrs": {"axis": 2})", "attribute-invalid", "no axis 2");
        row("reshape", R"("op": "Reshape", "inputs": ["x"], "attrs": {"shape": [5, -1]})", "shape-mismatch",
            "512 elements");
    }

    void namesTheNodeAtFault()
    {
        QFETCH(QString, rest);
        QFETCH(QString, code);
        QFETCH(QString, phrase);
        const Finding finding = firstError(graphWith(R"({"name": "bad", )" + rest.toStdString() + "}"));
        QCOMPARE(finding.code, code.toStdString());
        QVERIFY2(finding.message.find("bad") != std::string::npos
                     && finding.message.find(phrase.toStdString()) != std::string::npos,
                 finding.message.c_str());
    }

    void warnsOfAMistypedKey()
    {
        std::vector<Finding> warnings;
        parseGraph(graphWith(R"({"name": "a", "op": "ReLU", "inputs": ["x"], "stratgy": [[2, 4]]})"), &warnings);
        QVERIFY(warnings.at(0).message.starts_with("operator a has the key \"stratgy\""));
    }

    void refusesAFileThatIsNoGraph()
    {
        QCOMPARE(firstError(R"({"devices": 8, "tensors": {"t": {}}, "operators": []})").message,
                 std::string("tensor t: it has no \"shape\""));
        QCOMPARE(firstError(graphWith("", R"("devices": 8, "version": 2)")).code, std::string("version-unknown"));
        QCOMPARE(firstError(graphWith("", R"("devices": 8, "stages": 3)")).code, std::string("devices-invalid"));
        QCOMPARE(firstError(graphWith("", R"("devices": 2000000)")).code, std::string("limit-exceeded"));
    }

    void survivesAnyOperatorOnAnyShapes()
    {
        const std::vector<std::string_view> types = operatorTypes();
        const auto smallList = [](Index low, Index high) {
            Shape list(pick(0, 4));
            std::ranges::generate(list, [&] { return pick(low, high); });
            return list;
        };
        QCOMPARE(checkProperty(3000,
                               [&] {
                                   const std::string type(types[pick(0, std::ssize(types) - 1)]);
                                   Json shapes = Json::array({smallList(1, 4)});
                                   for (Index more = pick(0, 3); more > 0; --more)
                                       shapes.push_back(pick(0, 1) == 0 ? shapes[0] : Json(smallList(1, 4)));
                                   Json attributes = Json::object();
                                   for (const std::string_view name : findRule(type)->argumentNames()) {
                                       if (const Index kind = pick(0, 3); kind > 0 && name != "_")
                                           attributes[std::string(name)] =
                                               kind == 1 ? Json(smallList(-2, 3)) : Json(pick(-2, 3));
                                   }
                                   const Graph graph = singleOperator(4, type, shapes, attributes, {});
                                   const Analysis analysis = analyse(graph);
                                   require(analysis.valid() != hasErrors(analysis.findings), graphText(graph));
                                   require(analysis.operators[0].status != Status::Placed
                                               || !rankStrategies(graph, analysis, 0).ranked.empty(),
                                           graphText(graph));
                               }),
                 std::string());
    }

    void savesAndReopens()
    {
        for (const char* name :
             {"two-MatMuls.json", "PReLU.json", "TensorDot.json", "megatron-MLP.json", "attention-block.json"}) {
            const Graph graph = bundled(name);
            QVERIFY2(parseGraph(graphText(graph)) == graph && analyse(graph).findings.empty(), name);
        }
    }

    void readsALongChainListedBackwards()
    {
        constexpr int length = 20'000;
        std::string operators;
        for (int index = length; index > 0; --index)
            operators += fmt::format(R"({{"name": "n{}", "op": "Cast", "inputs": ["n{}"]}},)", index, index - 1);
        const Graph graph = parseGraph(graphWith(operators + R"({"name": "n0", "op": "ReLU", "inputs": ["x"]})"));
        QCOMPARE(graph.operators.back().name, fmt::format("n{}", length));
    }

    void readsStrategiesAsTyped()
    {
        for (const char* text : {"((2, 4), (4,), ())", " [[2,4],[4],[]] ", "(2,4), (4), ()"})
            QCOMPARE(strategyText(parseShardStrategy(text)), std::string("((2, 4), (4,), ())"));
        for (const char* text : {"", "2, 4", "((2, 4)", "((2.5,),)", "(((2)))", "((2), 4)"})
            QCOMPARE(errorOf([&] { parseShardStrategy(text); }).code, std::string("strategy-unreadable"));
    }
};

QTEST_APPLESS_MAIN(GraphTest)
#include "graph_test.moc"
