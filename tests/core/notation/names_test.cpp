#include "core/layout/digits.h"
#include "core/notation/notation.h"
#include "tests/support/support.h"

using namespace shardscope;
using namespace shardscope::test;

class NamesTest : public QObject {
    Q_OBJECT

private slots:
    void tensorsHaveNamedDimensions()
    {
        const TensorType type = parseTensorType("bf16[batch=2, seq = 8192,heads：32, 128]");
        QVERIFY(type.shape == Shape({2, 8192, 32, 128}) && type.names == DimNames({"batch", "seq", "heads", ""}));
        for (const char* text : {"bf16[batch=2, seq=8192, 128]", "f32[seq, d]", R"([größe=4, "a b"=2])"})
            QCOMPARE(tensorTypeText(parseTensorType(text)), text);
        QCOMPARE(tensorTypeText(parseTensorType("seq=8, d=4")), "[seq=8, d=4]");
        for (const char* text : {"[a=2, a=2]", "[a=2, b]", "[a=0]", "[a=2] b"})
            QVERIFY2(errorOf([&] { parseTensorType(text); }).code != "no error", text);
    }

    void subscriptsSplitLikeNamedAxes()
    {
        for (const auto& [subscripts, axes] : {std::pair("A[I_x, J_y]", "(x, y)"),
                                               {"[I_yx, J]", "((y, x), None)"},
                                               {"bf16[I_X, J]", "(x, None)"},
                                               {"A[I_{y:(1)2, x}, J]", "((y:(1)2, x), None)"},
                                               {"C[I_x, J]{U_y}", "(x, None) partial=y"}}) {
            const ParsedLayout parsed = parseLayout(std::string("x=2, y=4 ") + subscripts);
            const Layout expected = parseLayout(std::string("x=2, y=4 ") + axes).layout;
            QVERIFY2(sameOwners(parsed.layout, expected) && parsed.layout.partialAxes() == expected.partialAxes(),
                     subscripts);
            QVERIFY(parsed.tensor.names == DimNames({"I", "J"}) && !parsed.foreign);
            const Spelling printed = spellingsOf(parsed.layout, parsed.tensor)[1];
            QVERIFY2(printed.notation == "Subscripts" && parseLayout(printed.text).layout == parsed.layout,
                     printed.text.c_str());
        }
        QVERIFY(parseLayout("x=2 P('x')").foreign);
    }

    void anUnderscoreIsANameOnlyIfTheTensorSaysSo()
    {
        QVERIFY(errorOf([] { parseLayout("x=2 A[I_x, d_model]"); }).message.find(R"(no axis "model")")
                != std::string::npos);
        QCOMPARE(parseLayout("x=2 A[I_x, d_model]", parseTensorType("[I=2, d_model=3]")).tensor.names.back(),
                 "d_model");
    }

    void namesMustKeepTheirPlaces()
    {
        DimNames names{"seq", "heads"};
        QCOMPARE(errorOf([&] { adoptNames(names, {"heads", "seq"}); }).code, "shape-mismatch");
    }

    void renamingAnAxisChangesOnlyItsName()
    {
        const auto renamed = [](const char* split, const char* mesh) {
            return withRenamedAxes(split, parseMesh("dp=2, tp=4"), parseMesh(mesh));
        };
        QCOMPARE(renamed("((dp, tp), None) partial=tp2", "dp=2, model=4"), "((dp, model), None) partial=tp2");
        QCOMPARE(renamed("P('tp', None)", "dp=2, t=4"), "P('t', None)");
        QCOMPARE(renamed("A[I_dp, J_{tp}]", "x=2, y=4"), "A[I_x, J_{y}]");
        QCOMPARE(renamed("(dp, tp)", "tp=4, dp=2"), "(dp, tp)");
    }
};

QTEST_APPLESS_MAIN(NamesTest)
#include "names_test.moc"
