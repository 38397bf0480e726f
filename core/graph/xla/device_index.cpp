#include "core/graph/xla/device_index.h"

#include "core/base/text.h"
#include "core/graph/xla/value_flow.h"

#include <algorithm>
#include <numeric>

namespace shardscope::xla {
namespace {

using DeviceValues = std::optional<std::vector<Index>>;
using Arithmetic = Index (*)(Index, Index, Index);

/// Values outside this range could wrap around in XLA's 32 bits, so they count as unknown.
constexpr Index largestIndex = (Index{1} << 31) - 1;
constexpr Index undefinedIndex = -1;
constexpr int mostIndexSteps = 200;

/// By opcode, or by a comparison's direction.
const std::map<std::string_view, std::pair<std::size_t, Arithmetic>> indexOperations{
    {"convert", {1, [](Index a, Index, Index) { return a; }}},
    {"bitcast", {1, [](Index a, Index, Index) { return a; }}},
    {"reshape", {1, [](Index a, Index, Index) { return a; }}},
    {"add", {2, [](Index a, Index b, Index) { return a + b; }}},
    {"subtract", {2, [](Index a, Index b, Index) { return a - b; }}},
    {"multiply", {2, [](Index a, Index b, Index) { return a * b; }}},
    {"divide", {2, [](Index a, Index b, Index) { return b == 0 ? undefinedIndex : a / b; }}},
    {"remainder", {2, [](Index a, Index b, Index) { return b == 0 ? undefinedIndex : a % b; }}},
    {"and", {2, [](Index a, Index b, Index) { return a & b; }}},
    {"shift-right-logical", {2, [](Index a, Index b, Index) { return a >> std::min<Index>(b, 32); }}},
    {"LT", {2, [](Index a, Index b, Index) -> Index { return a < b ? 1 : 0; }}},
    {"clamp", {3, [](Index low, Index a, Index high) { return std::min(std::max(a, low), high); }}},
    {"select", {3, [](Index test, Index a, Index b) { return test != 0 ? a : b; }}},
};

/// Empty if the text leaves the numbers out, as it does for a long table.
std::vector<Index> numbersOf(const Instruction& constant)
{
    const std::string_view text = constant.arguments;
    std::vector<Index> numbers;
    if (constant.opcode != "constant")
        return numbers;
    for (const std::string_view item : splitOutsideBrackets(text.starts_with('{') ? insideBrackets(text) : text, ',')) {
        const std::optional<Index> number = integerOf(item);
        if (!number)
            return {};
        numbers.push_back(*number);
    }
    return numbers;
}

class IndexEvaluator {
public:
    explicit IndexEvaluator(Index devices)
        : m_devices(devices)
    {
    }

    DeviceValues valuesOf(const Instruction& index)
    {
        const Instruction& origin = *originOf({&index}).at;
        const std::optional<ArrayType> type = arrayOf(origin.type);
        if (++m_steps > mostIndexSteps || !type || checkedProduct(type->shape) != 1
            || (type->bytes < 4 && origin.opcode != "compare"))
            return std::nullopt;
        DeviceValues values = compute(origin);
        const auto fits = [](Index value) { return value >= 0 && value <= largestIndex; };
        return values && std::ranges::all_of(*values, fits) ? values : std::nullopt;
    }

private:
    DeviceValues compute(const Instruction& at)
    {
        std::vector<Index> values(m_devices);
        if (at.opcode == "partition-id") {
            std::iota(values.begin(), values.end(), 0);
            return values;
        }
        if (const std::vector<Index> own = numbersOf(at); own.size() == 1)
            return std::vector(m_devices, own[0]);
        if (at.opcode == "dynamic-slice" && at.operands.size() == 2)
            return lookUp(numbersOf(*originOf({at.operands[0]}).at), valuesOf(*at.operands[1]));
        const auto row = indexOperations.find(at.opcode == "compare" ? at.attribute("direction") : at.opcode);
        if (row == indexOperations.end() || row->second.first != at.operands.size())
            return std::nullopt;
        std::vector operands(3, values);
        for (std::size_t place = 0; place < at.operands.size(); ++place) {
            DeviceValues operand = valuesOf(*at.operands[place]);
            if (!operand)
                return std::nullopt;
            operands[place] = std::move(*operand);
        }
        for (Index device = 0; device < m_devices; ++device)
            values[device] = row->second.second(operands[0][device], operands[1][device], operands[2][device]);
        return values;
    }

    static DeviceValues lookUp(const std::vector<Index>& table, DeviceValues places)
    {
        if (table.empty() || !places)
            return std::nullopt;
        for (Index& place : *places)
            place = table[std::min<Index>(place, std::ssize(table) - 1)];
        return places;
    }

    Index m_devices;
    int m_steps = 0;
};

} // namespace

std::optional<std::vector<Index>> valuesByDevice(const Instruction& index, Index devices)
{
    return IndexEvaluator(devices).valuesOf(index);
}

} // namespace shardscope::xla
