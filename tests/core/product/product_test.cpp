#include "core/notation/notation.h"
#include "core/product/product_values.h"
#include "core/report/product_report.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <fmt/format.h>

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// The names of the steps that send something.
std::string collectivesOf(const ProductPlan& plan)
{
    std::vector<std::string> names;
    for (const ProductStep& step : plan.steps()) {
        if (plan.received(step) > 0)
            names.push_back(stepName(plan, step));
    }
    return fmt::format("{}", fmt::join(names, ", "));
}

/// Up to five indices, each in two or three of the tensors, and each axis anywhere. With `sums`, an axis that
/// splits nothing of a tensor may leave it partial.
ProductText pickProduct(bool sums)
{
    const std::vector<std::pair<std::string, std::string>> meshes{
        {"x=2", "x"}, {"x=3", "x"}, {"x=2, y=2", "xy"}, {"x=2, y=3", "xy"}, {"x=2, y=1, z=2", "xyz"}};
    const auto& [mesh, axes] = meshes[pick(0, 4)];
    const Index devices = parseMesh(mesh).size();
    std::array<std::vector<std::string>, 3> tensors;
    std::string sizes;
    for (const char index : std::string("IJKL").substr(0, pick(1, 4))) {
        const Index absent = pick(0, 3);
        sizes += fmt::format("{}={},", index, devices);
        for (Index role = 0; role < 3; ++role) {
            if (role != absent)
                tensors[role].insert(tensors[role].begin() + pick(0, std::ssize(tensors[role])), {index});
        }
    }
    std::vector<std::string> texts;
    for (std::vector<std::string>& indices : tensors) {
        std::string pending;
        for (const char axis : pick(0, 1) == 0 ? axes : std::string(axes.rbegin(), axes.rend())) {
            if (sums && pick(0, 2) == 0)
                pending += axis;
            else if (const Index dim = pick(0, std::ssize(indices)); dim < std::ssize(indices))
                indices[dim] += fmt::format("{}{}", indices[dim].size() == 1 ? "_" : "", axis);
        }
        texts.push_back(fmt::format("[{}]{}", fmt::join(indices, ","), pending.empty() ? "" : "{U_" + pending + "}"));
    }
    return {fmt::format("A{} * B{} -> C{}", texts[0], texts[1], texts[2]), mesh, sizes};
}

Array counting(const Operand& tensor, double first)
{
    Array array{tensor.sharding.shape(), std::vector<double>(tensor.sharding.elements())};
    std::iota(array.values.begin(), array.values.end(), first);
    return array;
}

/// One turn for every combination of all indices.
Array unsharded(const Product& product, const Array& left, const Array& right)
{
    const DimNames indices = product.indices();
    Shape sizes;
    for (const std::string& index : indices)
        sizes.push_back(product.sizeOf(index));
    Array result = counting(product.tensors[2], 0);
    std::ranges::fill(result.values, 0);
    for (Index turn = 0; turn < checkedProduct(sizes); ++turn) {
        const std::vector<Index> places = elementNumbered(turn, sizes);
        const auto offset = [&](const Operand& tensor) {
            Index at = 0;
            for (const std::string& index : tensor.indices)
                at = at * product.sizeOf(index) + places[std::ranges::find(indices, index) - indices.begin()];
            return at;
        };
        result.values[offset(product.tensors[2])] +=
            left.values[offset(product.tensors[0])] * right.values[offset(product.tensors[1])];
    }
    return result;
}

void requireRightWithSums()
{
    const ProductText text = pickProduct(true);
    const ProductChain chain = parseProduct(text);
    std::vector<Product> products = chain.backward();
    // Without a summed index, a result may have no way to be partial.
    if (!chain.products[0].contracted().empty() || chain.products[0].tensors[2].sharding.layout().partialAxes().empty())
        products.push_back(chain.products[0]);
    for (const Product& product : products) {
        const Array left = counting(product.tensors[0], 1);
        const Array right = counting(product.tensors[1], 500);
        const Array truth = unsharded(product, left, right);
        const Sharding& result = product.tensors[2].sharding;
        require(parseProduct({product.text(), text.mesh, text.sizes}).products[0].tensors[2].sharding == result,
                "not read back: " + product.text());
        for (const bool cheapest : {false, true}) {
            const ProductPlan plan = planProduct(product, cheapest);
            const ProductRun run = runProduct(plan, left, right);
            require(plan.verified() && run.wholes[2] == truth, "wrong: " + product.text());
            require(!result.layout().partialAxes().empty() || run.states[2].back() == split(truth, result),
                    "a replica is wrong: " + product.text());
            double sum = 0;
            for (const Addend& addend : addendsOf(plan, &run, Shape(truth.shape.size()), 100))
                sum += addend.value();
            require(sum == truth.values[0], "the terms do not add up: " + product.text());
        }
    }
}

std::string expressionOf(const std::string& typed, const std::string& mesh = "x=2, y=2", const std::string& sizes = "")
{
    return parseProduct({typed, mesh, sizes}).products.back().text();
}

} // namespace

class ProductTest : public QObject {
    Q_OBJECT

private slots:
    void everyPlanGivesTheUnshardedProduct()
    {
        QCOMPARE(checkProperty(120,
                               [] {
                                   const ProductText text = pickProduct(false);
                                   const Product product = parseProduct(text).products.front();
                                   const Array left = counting(product.tensors[0], 1);
                                   const Array right = counting(product.tensors[1], 500);
                                   const Array truth = unsharded(product, left, right);
                                   const std::array plans{planProduct(product, false), planProduct(product, true)};
                                   require(plans[1].received() <= plans[0].received(),
                                           "the cheapest plan is dearer: " + text.expression);
                                   for (const ProductPlan& plan : plans) {
                                       const ProductRun run = runProduct(plan, left, right);
                                       require(plan.verified(), "not verified: " + text.expression);
                                       require(run.states[2].back() == split(truth, product.tensors[2].sharding),
                                               "wrong values: " + text.expression);
                                       const Index number = pick(0, std::ssize(truth.values) - 1);
                                       double sum = 0;
                                       for (const Addend& addend :
                                            addendsOf(plan, &run, elementNumbered(number, truth.shape), 100))
                                           sum += addend.value();
                                       require(sum == truth.values[number],
                                               "the terms do not add up: " + text.expression);
                                   }
                               }),
                 "");
    }

    void partialTensorsGiveTheUnshardedProduct() { QCOMPARE(checkProperty(300, requireRightWithSums), ""); }

    /// The traffic is that of a ring of two, in which an all-reduce receives the tensor's size once.
    void finishesAPartialOperandWhereItIsSmallest()
    {
        const ProductChain chain = parseProduct({"T[B, R]{U_tp} * W[R, O] -> Y[B, O]", "tp=2", "B=3, R=5, O=2"});
        QCOMPARE(chain.products[0].text(), "T[B, R]{U_tp} * W[R, O] -> Y[B, O]");
        QCOMPARE(collectivesOf(planProduct(chain.products[0], false)), "All-reduce T");
        QVERIFY(planProduct(chain.products[0], true).received() == 6);
        QCOMPARE(chain.backward()[0].text(), "dY[B, O] * W[R, O] -> dT[B, R]");
    }

    void termsOfBothOperandsAreNotPaired()
    {
        const auto planOf = [](const char* text) {
            return planProduct(parseProduct({text, "x=2"}).products[0], false);
        };
        ProductPlan plan = planOf("A[I, J]{U_x} * B[J, K] -> C[I, K]{U_x}");
        QVERIFY(plan.verified() && plan.received() == 0);
        plan.plans[1] = planOf("A[I, J] * B[J, K]{U_x} -> C[I, K]{U_x}").plans[1];
        QVERIFY(!plan.verified());
    }

    /// The collectives are those that XLA compiles for these patterns.
    void followsTheTextbook()
    {
        for (const auto& [expression, expected] : std::vector<std::pair<std::string, std::string>>{
                 {"X[B_x,D] * W[D,F] -> H[B_x,F]", " |  | All-reduce dW"},
                 {"X[B_x,D] * W[D_x,F] -> H[B_x,F]", "All-gather W | All-gather W | Reduce-scatter dW"},
                 {"X[B,D] * W[D,F_y] -> H[B,F_y]", " | All-reduce dX | "},
                 {"X[B,F_y] * W[F_y,D] -> H[B,D]", "All-reduce H |  | "},
                 {"X[S_y,D] * W[D,F_y] -> H[S,F_y]", "All-gather X | Reduce-scatter dX | All-gather X"},
                 {"X[S,F_y] * W[F_y,D] -> H[S_y,D]", "Reduce-scatter H | All-gather dH | All-gather dH"},
                 {"X[E,C_y,D] * W[E_y,D,F] -> H[E_y,C,F]", "All-to-all X | All-to-all dX | All-to-all X"}}) {
            const ProductChain chain = parseProduct({expression, "x=2, y=4"});
            const auto backward = planProducts(chain.backward(), false);
            QCOMPARE(fmt::format("{} | {} | {}", collectivesOf(planProduct(chain.products[0], false)),
                                 collectivesOf(backward[0]), collectivesOf(backward[1])),
                     expected);
        }
    }

    void neverReceivesMoreThanXla()
    {
        REQUIRE_SHARED();
        for (const Json& record : readJsonLines(sharedPath("cases/products.jsonl"))) {
            std::string sizes;
            for (const auto& size : record["sizes"].items())
                sizes += fmt::format("{}={},", size.key(), size.value().get<Index>());
            const ProductChain chain = parseProduct({record["expression"], record["mesh"], sizes});
            const std::array products{chain.products[0], chain.backward()[0], chain.backward()[1]};
            const std::array<Json, 3> compiled{record, record["backward"][0], record["backward"][1]};
            for (std::size_t at = 0; at < products.size(); ++at) {
                const ProductPlan plan = planProduct(products[at], true);
                QVERIFY2(plan.verified() && plan.received() <= compiled[at]["fused_received"].get<Index>(),
                         products[at].text().c_str());
            }
        }
    }

    void aWrongLocalProductIsNotVerified()
    {
        const ProductPlan right =
            planProduct(parseProduct({"A[I, J_x] * B[J_x, K] -> C[I, K]", "x=2"}).products[0], false);
        const ProductPlan other =
            planProduct(parseProduct({"A[I, J] * B[J, K] -> C[I, K]", "x=2", "J=4"}).products[0], false);
        for (std::size_t role = 0; role < 3; ++role) {
            ProductPlan mixed = right;
            mixed.plans[role] = other.plans[role];
            QVERIFY(right.verified() && !mixed.verified());
        }
    }

    void theGradientsOfAChainFollowTheChainRule()
    {
        const ProductChain chain = parseProduct({"X[B, D] * U[D, F_x] -> H * V[F_x, E] -> Y", "x=2"});
        const auto forward = runExample(chain, planProducts(chain.products, false), false);
        const auto backward = runExample(chain, planProducts(chain.backward(), false), true);
        // Y is linear in each of X, U and V. So its gradient times that tensor equals dY times Y.
        const auto dot = [](const Array& left, const Array& right) {
            return std::inner_product(left.values.begin(), left.values.end(), right.values.begin(), 0.0);
        };
        const double loss = dot(backward[0].wholes[0], forward[1].wholes[2]);
        QVERIFY(loss > 0);
        QCOMPARE(dot(backward[1].wholes[2], forward[1].wholes[1]), loss);
        QCOMPARE(dot(backward[2].wholes[2], forward[0].wholes[0]), loss);
        QCOMPARE(dot(backward[3].wholes[2], forward[0].wholes[1]), loss);
    }

    void readsProductsAsPeopleTypeThem()
    {
        for (const char* typed :
             {"A[I_x, J_y] * B[J_y, K] -> C[I_x, K]", "\ufeff A[I_X，J_Y]·B[J_Y,K]→C[I_X,K]\r\n",
              "A[I_{x}, J_y] @ B[J_y, K]", "A[I_x, J_y] × B[J_y, K] = C", "A[I_x, J_y] * B[J_y, K] -> [I, K]?"})
            QCOMPARE(expressionOf(typed), "A[I_x, J_y] * B[J_y, K] -> C[I_x, K]");
        QCOMPARE(expressionOf("A[d_model_tp, d_ff] * B[d_ff]", "tp=2", "d_ff=4"),
                 R"(A[d_model_{tp}, "d_ff"] * B["d_ff"] -> C[d_model_{tp}])");
        QCOMPARE(expressionOf("Q[N_yx, S, H] * K[N_yx, T, H] -> L[N, S, T]?"),
                 "Q[N_{y,x}, S, H] * K[N_{y,x}, T, H] -> L[N_{y,x}, S, T]");
    }

    void namesMistakes()
    {
        for (const auto& [typed, sizes, words] : std::vector<std::array<std::string, 3>>{
                 {"A[I_z, J] * B[J, K] -> C[I_z, K]", "", "no axis \"z\""},
                 {"A[I_x, J_x] * B[J, K]", "", "x"},
                 {"A[I, I] * B[I, K]", "", "a name of its own"},
                 {"A[I, J] * B[J, K] -> C[I]", "", "only B has the index K"},
                 {"A[I_x, J] * B[J, K]", "I=5", "its size 5 does not divide"},
                 {"A[I, J] * B[J, K]", "I=0", "at least 1"},
                 {"A[I, J] * B[J, K]", "I=2, I=4", "two sizes"},
                 {"A[I] * B[I] -> C[I] * D[I] -> E[I] * F[I]", "", "at most 2 products"},
                 {"A[I, J]", "", "\"*\""}}) {
            const ProductText text{typed, "x=2", sizes};
            const std::string message = errorOf([&] { parseProduct(text); }).message;
            QVERIFY2(message.find(words) != std::string::npos, (text.expression + ": " + message).c_str());
        }
    }

    void aDroppedAxisMovesOrComesOff()
    {
        const ProductChain chain = parseProduct({"A[I_x, J] * B[J, K]", "x=2"});
        const SubAxis axis{1, 2};
        QCOMPARE(chain.expressionToggled(0, Product::Left, 1, axis), "A[I, J_x] * B[J, K] -> C[I, K]?");
        QCOMPARE(chain.expressionToggled(0, Product::Left, 0, axis), "A[I, J] * B[J, K] -> C[I, K]?");
        QCOMPARE(chain.expressionToggled(0, Product::Result, 1, axis), "A[I_x, J] * B[J, K] -> C[I, K_x]");
    }

    void aStepAloneIsThatOneCollective()
    {
        const ProductPlan plan =
            planProduct(parseProduct({"A[I, J_y] * B[J_y, K]", "x=2, y=4, z=2"}).products[0], false);
        const Plan alone = makePlan(stepAlone(plan, plan.steps().back()));
        QVERIFY(alone.steps.size() == 1 && alone.steps[0].kind == StepKind::AllReduce && alone.rankCount() == 4);
    }
};

QTEST_APPLESS_MAIN(ProductTest)
#include "product_test.moc"
