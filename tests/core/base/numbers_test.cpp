#include "core/base/cast.h"
#include "core/base/transpose.h"
#include "core/base/workers.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

#include <cmath>
#include <cstring>

using namespace shardscope;
using namespace shardscope::test;

namespace {

template <typename To, typename From>
std::vector<To> cast(const std::vector<From>& values, std::string_view from, std::string_view to,
                     Index* overflows = nullptr)
{
    std::vector<To> result(values.size());
    const Index count =
        castValues({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(From)}, parseDType(from),
                   {reinterpret_cast<char*>(result.data()), result.size() * sizeof(To)}, parseDType(to));
    if (overflows != nullptr)
        *overflows = count;
    return result;
}

/// By the definition of the type, in the table of types.
double valueOf(std::string_view type, int bits)
{
    const auto pattern = static_cast<std::uint16_t>(bits);
    return elementValue(parseDType(type), reinterpret_cast<const char*>(&pattern));
}

/// Tries every number of the type, every tie between two neighbours, and the closest inputs beside each tie.
template <typename Wide>
bool roundsToNearestEven(std::string_view wide, std::string_view narrow)
{
    std::vector<Wide> inputs;
    std::vector<std::uint16_t> expected;
    for (int bits = 0; std::isfinite(valueOf(narrow, bits)); ++bits) {
        const double low = valueOf(narrow, bits);
        const double next = valueOf(narrow, bits + 1);
        const auto tie =
            static_cast<Wide>(low + (std::isfinite(next) ? next - low : low - valueOf(narrow, bits - 1)) / 2);
        for (const auto& [input, result] : {std::pair(static_cast<Wide>(low), bits),
                                            {std::nextafter(tie, Wide(0)), bits},
                                            {tie, bits + bits % 2},
                                            {std::nextafter(tie, std::numeric_limits<Wide>::infinity()), bits + 1}}) {
            inputs.insert(inputs.end(), {input, -input});
            expected.insert(expected.end(),
                            {static_cast<std::uint16_t>(result), static_cast<std::uint16_t>(result | 0x8000)});
        }
    }
    return inputs.size() > 200'000 && cast<std::uint16_t>(inputs, wide, narrow) == expected;
}

} // namespace

class NumbersTest : public QObject {
    Q_OBJECT

private slots:
    void castsRoundToNearestEven()
    {
        for (const char* narrow : {"bf16", "f16"}) {
            QVERIFY2(roundsToNearestEven<float>("f32", narrow), narrow);
            QVERIFY2(roundsToNearestEven<double>("f64", narrow), narrow);
        }
    }

    void castsWidenExactly()
    {
        std::vector<std::uint16_t> all(1 << 16);
        std::iota(all.begin(), all.end(), 0);
        for (const char* narrow : {"bf16", "f16"}) {
            const std::vector<float> wide = cast<float>(all, narrow, "f32");
            for (const std::uint16_t bits : all) {
                const double truth = valueOf(narrow, bits);
                QVERIFY(std::isnan(truth) ? std::isnan(wide[bits])
                                          : wide[bits] == truth && std::signbit(wide[bits]) == std::signbit(truth));
            }
        }
    }

    void castsKeepNanAndCountOverflows()
    {
        // This NaN has only its lowest bit set. Cutting it short would give infinity.
        const std::vector values{std::bit_cast<float>(0x7f800001), INFINITY, 70000.0F, -1e30F, 65504.0F};
        Index overflows = 0;
        QVERIFY(cast<std::uint16_t>(values, "f32", "f16", &overflows)
                == std::vector<std::uint16_t>({0x7e00, 0x7c00, 0x7c00, 0xfc00, 0x7bff}));
        QCOMPARE(overflows, 2);
        QCOMPARE(cast<std::uint16_t>(values, "f32", "bf16", &overflows)[0], 0x7fc0);
        QCOMPARE(overflows, 0);
    }

    void transposesAsElementByElement()
    {
        QCOMPARE(checkProperty(100,
                               [] {
                                   const Index width = Index{1} << pick(0, 3);
                                   const Index rows = pick(1, 140);
                                   const Index columns = pick(1, 140);
                                   const Index stride = rows + pick(0, 3);
                                   std::string values(rows * columns * width, '\0');
                                   for (Index at = 0; at < std::ssize(values); ++at)
                                       values[at] = static_cast<char>(at * 2654435761 >> 13);
                                   std::string expected(columns * stride * width, '.');
                                   std::string found = expected;
                                   for (Index at = 0; at < rows * columns; ++at)
                                       std::memcpy(&expected[(at % columns * stride + at / columns) * width],
                                                   &values[at * width], width);
                                   transpose(values, rows, found, stride, width);
                                   require(found == expected, "other elements");
                               }),
                 "");
    }

    void progressHasBytesSpeedAndTimeLeft()
    {
        QCOMPARE(transferText("Writing", 1 << 30, Total{3} << 30, 2), "Writing 1 GiB of 3 GiB, 512 MiB/s, 4 s left");
        QCOMPARE(transferText("Writing", 1 << 20, 301 << 20, 1), "Writing 1 MiB of 301 MiB, 1 MiB/s, 5 min left");
        QCOMPARE(transferText("Writing", 0, 1 << 20, 0), "Writing 0 B of 1 MiB");
    }
};

QTEST_APPLESS_MAIN(NumbersTest)
#include "numbers_test.moc"
