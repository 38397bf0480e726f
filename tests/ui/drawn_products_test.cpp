#include "tests/ui/support/driver.h"
#include "ui/document/bundled.h"
#include "ui/pictures/multiply/drawn_product.h"

using namespace shardscope;
using namespace shardscope::test;

namespace {

/// Rows times columns, on every rank. In these examples a rank has one matrix of each tensor.
bool multipliesAsDrawn(const DrawnProduct& drawn, std::size_t at)
{
    const std::array<Plan, 3>& plans = drawn.plans()[at].plans;
    const DrawnProduct::Stage left{at, Product::Left, plans[Product::Left].steps.size()};
    const DrawnProduct::Stage right{at, Product::Right, plans[Product::Right].steps.size()};
    const DrawnProduct::Stage result{at, Product::Result};
    const auto sizeOf = [&](const DrawnProduct::Stage& stage) {
        return std::pair(drawn.cellsOf(stage, true).rows(), drawn.cellsOf(stage, true).columns());
    };
    const auto [rows, inner] = sizeOf(left);
    const Index columns = sizeOf(right).second;
    bool equal = sizeOf(right).first == inner && sizeOf(result) == std::pair(rows, columns);
    for (const Rank rank : drawn.plans()[at].product.mesh().ranks()) {
        for (Index cell = 0; equal && cell < rows * columns; ++cell) {
            double sum = 0;
            for (Index term = 0; term < inner; ++term)
                sum += drawn.valueAt(left, rank, 0, cell / columns, term)
                       * drawn.valueAt(right, rank, 0, term, cell % columns);
            equal = sum == drawn.valueAt(result, rank, 0, cell / columns, cell % columns);
        }
    }
    return equal;
}

} // namespace

class DrawnProductsTest : public QObject {
    Q_OBJECT

private slots:
    void theMatricesMultiplyAsTheyAreDrawn()
    {
        const Driver user;
        std::vector<ProductText> texts{{"A[J, I] * B[K, J] -> C[K, I]", "x=1", "I=2, J=3, K=4"}};
        for (const ProductExample& example : productExamples())
            texts.push_back(example.text);
        for (const Example& lesson : lessons()) {
            for (const Slide& slide : readScene(lesson.sources.source).slides) {
                if (std::ranges::count(texts, slide.viewpoint.product) == 0)
                    texts.push_back(slide.viewpoint.product);
            }
        }
        for (const ProductText& text : texts) {
            for (const bool backward : {false, true}) {
                const DrawnProduct drawn(parseProduct(text), backward, false);
                for (std::size_t at = 0; at < drawn.plans().size(); ++at)
                    QVERIFY2(multipliesAsDrawn(drawn, at), drawn.plans()[at].product.text().c_str());
            }
        }
    }

    void aProductKeepsItsNumbersInAChain()
    {
        const std::string first = "X[B, D] * W1[D, F_tp] -> H[B, F_tp]";
        const DrawnProduct alone(parseProduct({first, "tp=2", "B=3, D=2, F=4"}), false, false);
        const DrawnProduct chain(parseProduct({first + " * W2[F_tp, D] -> Y[B, D]", "tp=2", "B=3, D=2, F=4"}), false,
                                 false);
        QVERIFY(alone.runOf(0)->wholes[Product::Result].values == chain.runOf(1)->wholes[Product::Left].values);
    }
};

QTEST_MAIN(DrawnProductsTest)
#include "drawn_products_test.moc"
