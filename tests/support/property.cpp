#include "tests/support/property.h"

#include <rapidcheck.h>

#include <sstream>

namespace shardscope::test {

std::string checkProperty(int cases, const std::function<void()>& property)
{
    rc::detail::TestParams parameters;
    parameters.seed = 20260101;
    parameters.maxSuccess = cases;
    const auto result = rc::detail::checkTestable([&] { property(); }, rc::detail::TestMetadata(), parameters);
    if (result.is<rc::detail::SuccessResult>())
        return {};
    std::ostringstream report;
    rc::detail::printResultMessage(result, report);
    return report.str();
}

void require(bool condition, const std::string& complaint)
{
    if (!condition)
        RC_FAIL(complaint);
}

Index pick(Index low, Index high)
{
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

std::vector<Index> pickFactors(Index product, Index most)
{
    std::vector<Index> factors(pick(1, most), 1);
    for (Index prime = 2; product > 1; ++prime) {
        for (; product % prime == 0; product /= prime)
            factors[pick(0, std::ssize(factors) - 1)] *= prime;
    }
    return factors;
}

MindSporeLayout pickMindSporeLayout(Index devices, Index tensorRank, bool plain)
{
    MindSporeLayout written{.devMatrix = pickFactors(devices, 4),
                            .tensorMap = std::vector<std::vector<Index>>(tensorRank)};
    const bool mayNest = !plain && pick(0, 2) == 0;
    for (Index axis = 0; axis < std::ssize(written.devMatrix); ++axis) {
        const Index dim = pick(0, tensorRank);
        if (dim == tensorRank || !(mayNest || written.tensorMap[dim].empty()))
            continue;
        std::vector<Index>& axes = written.tensorMap[dim];
        axes.insert(axes.begin() + pick(0, std::ssize(axes)), axis);
        written.nested = written.nested || axes.size() > 1;
    }
    for (std::vector<Index>& axes : written.tensorMap) {
        if (axes.empty())
            axes = {-1};
    }
    if (plain || tensorRank == 0 || pick(0, 1) == 0)
        return written;
    const Index shards = pickFactors(resolve(written).replicas(), 2).front();
    return written.withOptimizerShards(shards == 1 ? -1 : shards);
}

std::vector<Index> elementsOf(const Region& region, const Shape& shape)
{
    std::vector<Index> elements{0};
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        std::vector<Index> longer;
        for (const Index prefix : elements) {
            for (const Range& range : region[dim]) {
                for (Index at = range.begin; at < range.end; ++at)
                    longer.push_back(prefix * shape[dim] + at);
            }
        }
        elements = std::move(longer);
    }
    return elements;
}

} // namespace shardscope::test
