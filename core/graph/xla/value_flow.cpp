#include "core/graph/xla/value_flow.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

namespace shardscope::xla {
namespace {

constexpr int longestSearch = 2000;

bool isOneOf(std::string_view opcode, std::initializer_list<std::string_view> opcodes)
{
    return std::ranges::count(opcodes, opcode) > 0;
}

bool onlyCopies(const Instruction& instruction)
{
    return instruction.operands.size() == 1
           && isOneOf(instruction.opcode, {"copy", "copy-start", "copy-done", "opt-barrier"});
}

bool onlyRearranges(const Instruction& instruction)
{
    return instruction.operands.size() == 1
           && isOneOf(instruction.opcode, {"convert", "bitcast", "reshape", "transpose"});
}

Index tupleIndexOf(const Instruction& element)
{
    return integerOf(element.attribute("index")).value_or(-1);
}

const Instruction* operandAt(const Instruction& user, Index place)
{
    return place >= 0 && place < std::ssize(user.operands) ? user.operands[place] : nullptr;
}

const Instruction* beforeCopies(const Instruction* value)
{
    for (int step = 0; value != nullptr && onlyCopies(*value) && step < longestSearch; ++step)
        value = value->operands[0];
    return value;
}

bool passesOnUnchanged(const Instruction& loop, const std::vector<Index>& path)
{
    const Instruction& root = *loop.callees[0]->root;
    const Instruction* next = path.empty() || root.opcode != "tuple" ? nullptr : operandAt(root, path.back());
    next = beforeCopies(next);
    return next != nullptr && next->opcode == "get-tuple-element" && tupleIndexOf(*next) == path.back()
           && !next->operands.empty() && next->operands[0]->opcode == "parameter";
}

/// What the caller passes for this parameter. Null for a loop's state that changes.
const Instruction* passedFor(const Value& parameter)
{
    const Instruction* caller = parameter.at->computation->onlyCaller();
    if (caller == nullptr)
        return nullptr;
    if (caller->opcode == "while")
        return passesOnUnchanged(*caller, parameter.path) ? caller->operands[0] : nullptr;
    if (caller->opcode == "conditional") {
        const auto branch = std::ranges::find(caller->callees, parameter.at->computation);
        return operandAt(*caller, branch - caller->callees.begin() + 1);
    }
    return caller->isCall() ? operandAt(*caller, integerOf(parameter.at->arguments).value_or(-1)) : nullptr;
}

/// The same value, one instruction earlier.
std::optional<Value> stepBack(Value value)
{
    const Instruction& at = *value.at;
    value.at = nullptr;
    if (onlyCopies(at) || (at.opcode == "while" && passesOnUnchanged(at, value.path))) {
        value.at = at.operands[0];
    } else if (at.opcode == "get-tuple-element") {
        value.at = operandAt(at, 0);
        value.path.push_back(tupleIndexOf(at));
    } else if (at.opcode == "tuple" && !value.path.empty()) {
        value.at = operandAt(at, value.path.back());
        value.path.pop_back();
    } else if (at.opcode == "parameter") {
        value.at = passedFor({&at, value.path});
    } else if (at.isCall() && !at.isStart()) {
        value.at = at.callees[0]->root;
    }
    return value.at != nullptr ? std::optional(std::move(value)) : std::nullopt;
}

std::optional<Index> constantAt(const Value& value)
{
    const Instruction& origin = *originOf(value).at;
    return origin.opcode == "constant" ? integerOf(origin.arguments) : std::nullopt;
}

/// Older releases state no count. Their loop compares a counter with a constant.
std::optional<Index> countedTrips(const Instruction& loop)
{
    const Instruction& test = *originOf({loop.callees[1]->root}).at;
    if (test.opcode != "compare" || test.attribute("direction") != "LT" || test.operands.size() != 2)
        return std::nullopt;
    const Value counter = originOf({test.operands[0]});
    const Instruction& next = *originOf({loop.callees[0]->root, counter.path}).at;
    if (counter.at->opcode != "parameter" || counter.at->computation != loop.callees[1] || next.opcode != "add"
        || next.operands.size() != 2)
        return std::nullopt;
    const Value previous = originOf({next.operands[0]});
    if (previous.at->opcode != "parameter" || previous.at->computation != loop.callees[0]
        || previous.path != counter.path)
        return std::nullopt;
    const std::optional<Index> start = constantAt({loop.operands[0], counter.path});
    const std::optional<Index> step = constantAt({next.operands[1]});
    const std::optional<Index> end = constantAt({test.operands[1]});
    if (!start || !step || !end || *start < 0 || *step < 1)
        return std::nullopt;
    return *end > *start ? ceilDiv(*end - *start, *step) : 0;
}

bool isInteger(const Instruction& instruction)
{
    return instruction.type.starts_with('s') || instruction.type.starts_with('u') || instruction.type.starts_with('p');
}

bool startsByDevice(const Instruction& slice)
{
    std::vector<const Instruction*> open(slice.operands.begin() + 1, slice.operands.end());
    std::set<const Instruction*> seen;
    for (int step = 0; !open.empty() && step < longestSearch; ++step) {
        const Instruction* origin = originOf({open.back()}).at;
        open.pop_back();
        if (origin->opcode == "partition-id")
            return true;
        // An index that is computed from the data, such as that of a maximum, says nothing about the device.
        if (isInteger(*origin) && seen.insert(origin).second)
            open.insert(open.end(), origin->operands.begin(), origin->operands.end());
    }
    return false;
}

/// The dimensions that are longer than 1, from the fastest in memory or else from the last.
std::vector<Index> longDimensions(const ArrayType& array, bool byMemory)
{
    std::vector<Index> dims(array.shape.size());
    std::iota(dims.rbegin(), dims.rend(), 0);
    if (byMemory && std::ranges::is_permutation(dims, array.minorToMajor))
        dims = array.minorToMajor;
    std::erase_if(dims, [&](Index dim) { return array.shape[dim] == 1; });
    return dims;
}

DimOrigins dimsAfter(const Instruction& user, const DimOrigins& dims)
{
    if (!dims || user.opcode == "convert")
        return dims;
    const std::optional<ArrayType> before = arrayOf(user.operands[0]->type);
    const std::optional<ArrayType> after = arrayOf(user.type);
    if (!before || !after || before->shape.size() != dims->size())
        return std::nullopt;
    std::vector<Index> from = longDimensions(*before, user.opcode == "bitcast");
    std::vector<Index> to = longDimensions(*after, user.opcode == "bitcast");
    if (user.opcode == "transpose") {
        from = user.integers("dimensions");
        to.resize(after->shape.size());
        std::iota(to.begin(), to.end(), 0);
    }
    if (from.size() != to.size())
        return std::nullopt;
    std::vector<Index> moved(after->shape.size(), -1);
    for (std::size_t place = 0; place < to.size(); ++place) {
        if (from[place] >= std::ssize(*dims) || before->shape[from[place]] != after->shape[to[place]])
            return std::nullopt;
        moved[to[place]] = (*dims)[from[place]];
    }
    return moved;
}

/// The instruction whose result is that of this one. Null if a start has no done beside it.
const Instruction* finished(const Instruction* instruction)
{
    while (instruction != nullptr && (instruction->isStart() || instruction->opcode.ends_with("-update"))) {
        const auto next = std::ranges::find_if(instruction->users, [](const Instruction* user) {
            return user->opcode.ends_with("-done") || user->opcode.ends_with("-update");
        });
        instruction = next == instruction->users.end() ? nullptr : *next;
    }
    return instruction;
}

class UseSearch {
public:
    Uses run(const Value& value, const DimOrigins& dims)
    {
        reach(value, dims);
        while (!m_open.empty() && !m_uses.hasOthers) {
            const auto [next, nextDims] = std::move(m_open.back());
            m_open.pop_back();
            follow(next, nextDims);
        }
        return m_uses;
    }

private:
    void reach(const Value& value, const DimOrigins& dims)
    {
        if (value.at == nullptr || m_seen.size() > longestSearch)
            m_uses.hasOthers = true;
        else if (m_seen.insert(value).second)
            m_open.emplace_back(value, dims);
    }

    void follow(const Value& value, const DimOrigins& dims)
    {
        if (const Computation& around = *value.at->computation; around.root == value.at) {
            const Instruction* caller = around.onlyCaller();
            reach({caller != nullptr && caller->isCall() ? finished(caller) : nullptr, value.path}, dims);
        }
        for (const Instruction* user : value.at->users) {
            for (std::size_t operand = 0; operand < user->operands.size(); ++operand) {
                if (user->operands[operand] == value.at)
                    followUse({user, operand, dims}, value.path);
            }
        }
    }

    void followUse(const Uses::Use& use, std::vector<Index> path)
    {
        const Instruction& user = *use.by;
        if (onlyCopies(user)) {
            reach({&user, path}, use.dims);
        } else if (onlyRearranges(user)) {
            reach({&user, path}, dimsAfter(user, use.dims));
        } else if (user.opcode == "tuple") {
            path.push_back(static_cast<Index>(use.operand));
            reach({&user, path}, use.dims);
        } else if (user.opcode == "get-tuple-element" && !path.empty()) {
            if (path.back() == tupleIndexOf(user))
                reach({&user, {path.begin(), path.end() - 1}}, use.dims);
        } else if (user.isCall()) {
            const auto& parameters = user.callees[0]->parameters;
            const auto own = parameters.find(static_cast<Index>(use.operand));
            reach({own == parameters.end() ? nullptr : own->second, path}, use.dims);
        } else if (user.opcode == "dynamic-slice" && use.operand == 0 && startsByDevice(user)) {
            m_uses.slices.push_back(use);
        } else if (user.operation() == "all-gather") {
            m_uses.gathers.push_back(use);
        } else {
            m_uses.hasOthers = true;
        }
    }

    Uses m_uses;
    std::set<Value> m_seen;
    std::vector<std::pair<Value, DimOrigins>> m_open;
};

std::string_view resultTypeOf(const Instruction& collective)
{
    if (!collective.isStart() || collective.operation() == "all-reduce")
        return collective.type;
    const std::vector<std::string_view> items = splitOutsideBrackets(insideBrackets(collective.type), ',');
    if (items.size() < 2)
        throw InputError("program-invalid", "the type of a start must have its operands and its result");
    return items[1];
}

Index elementsOfArray(const Instruction& instruction)
{
    return checkedProduct(arrayOf(instruction.type).value_or(ArrayType()).shape);
}

bool picksLayer(const Instruction& slice)
{
    if (!isOneOf(slice.opcode, {"dynamic-slice", "slice"}) || slice.operands.empty())
        return false;
    Shape layer = arrayOf(slice.operands[0]->type).value_or(ArrayType()).shape;
    if (layer.empty())
        return false;
    layer[0] = 1;
    return layer == arrayOf(slice.type).value_or(ArrayType()).shape && !startsByDevice(slice);
}

} // namespace

Value originOf(Value value)
{
    for (int step = 0; step < longestSearch; ++step) {
        std::optional<Value> earlier = stepBack(value);
        if (!earlier)
            break;
        value = std::move(*earlier);
    }
    return value;
}

std::optional<Index> tripCountOf(const Instruction& loop)
{
    const std::string_view settings = loop.attribute("backend_config");
    const std::size_t key = settings.find("known_trip_count");
    if (key == std::string_view::npos)
        return countedTrips(loop);
    // A count of 0 is printed as an empty object.
    std::string_view count = settings.substr(key, settings.find('}', key) - key);
    count.remove_prefix(std::min(count.find_first_of("0123456789"), count.size()));
    return count.empty() ? 0 : integerOf(count.substr(0, count.find_first_not_of("0123456789")));
}

const Instruction* loopAround(const Instruction& instruction)
{
    const Instruction* caller = instruction.computation->onlyCaller();
    return caller == nullptr || caller->opcode == "while" ? caller : loopAround(*caller);
}

bool isSameInEveryIteration(const Instruction& instruction)
{
    const Instruction* loop = loopAround(instruction);
    std::vector<Value> open{{&instruction}};
    std::set<Value> seen;
    while (loop != nullptr && !open.empty() && seen.size() < longestSearch) {
        const Value value = std::move(open.back());
        open.pop_back();
        const Instruction& at = *value.at;
        if (!seen.insert(value).second)
            continue;
        if (at.opcode.starts_with("rng") || isOneOf(at.opcode, {"infeed", "recv", "after-all"})
            || (at.opcode == "custom-call" && at.attribute("custom_call_has_side_effect") == "true"))
            return false;
        // A call counts as using all its operands, so the search does not enter it.
        const std::optional<Value> earlier = at.isCall() ? std::nullopt : stepBack(value);
        if (at.opcode == "parameter" && !earlier)
            return false;
        if (!earlier) {
            for (const Instruction* operand : at.operands)
                open.push_back({operand});
        } else if (earlier->at->computation != loop->computation) {
            open.push_back(*earlier);
        }
    }
    return loop != nullptr && open.empty();
}

std::optional<double> Uses::kept() const
{
    if (hasOthers || !gathers.empty() || slices.empty())
        return std::nullopt;
    double share = 0;
    for (const Use& slice : slices)
        share += static_cast<double>(elementsOfArray(*slice.by))
                 / static_cast<double>(std::max<Index>(1, elementsOfArray(*slice.by->operands[0])));
    return share < 1 - 1e-9 ? std::optional(share) : std::nullopt;
}

Uses usesOf(const Instruction& collective, std::size_t part)
{
    const std::vector<ArrayType> results = resultsOf(collective);
    std::vector<Index> dims(results.at(part).shape.size());
    std::iota(dims.begin(), dims.end(), 0);
    Value result{finished(&collective)};
    if (resultTypeOf(collective).starts_with('('))
        result.path = {static_cast<Index>(part)};
    return UseSearch().run(result, dims);
}

std::vector<ArrayType> resultsOf(const Instruction& collective)
{
    return arraysOf(resultTypeOf(collective));
}

std::optional<ArgumentUse> argumentBehind(const Instruction& operand)
{
    const Instruction* slice = nullptr;
    const Instruction* at = originOf({&operand}).at;
    for (int step = 0; step < longestSearch && (onlyRearranges(*at) || (slice == nullptr && picksLayer(*at))); ++step) {
        slice = onlyRearranges(*at) ? slice : at;
        at = originOf({at->operands[0]}).at;
    }
    const std::optional<ArrayType> block = arrayOf(at->type);
    if (at->opcode != "parameter" || !at->computation->callers.empty() || !block)
        return std::nullopt;
    if (slice != nullptr && arrayOf(slice->operands[0]->type)->shape != block->shape)
        return std::nullopt;
    return ArgumentUse{at, slice != nullptr};
}

} // namespace shardscope::xla
