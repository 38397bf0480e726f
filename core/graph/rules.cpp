#include "core/graph/rules.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

namespace shardscope {
namespace {

using FactorRole = Factor::Role;
using Dims = std::vector<std::size_t>;

std::vector<std::string_view> wordsOf(std::string_view text)
{
    std::vector<std::string_view> words;
    for (std::size_t begin = 0; begin < text.size(); begin += words.back().size() + 1)
        words.push_back(text.substr(begin, text.find(' ', begin) - begin));
    return words;
}

Dims distinctDims(const std::vector<Index>& axes, std::size_t rank)
{
    Dims dims;
    for (const Index axis : axes) {
        const std::size_t dim = dimensionAt(axis, rank);
        if (std::ranges::find(dims, dim) != dims.end())
            throw attributeError(fmt::format("{} names dimension {} twice", listText(axes), dim));
        dims.push_back(dim);
    }
    return dims;
}

Dims dimsFrom(std::size_t first, std::size_t rank)
{
    Dims dims(rank - first);
    std::iota(dims.begin(), dims.end(), first);
    return dims;
}

// The dimensions that attributes mark.

Dims axesOrLast(const Call& call, std::size_t rank)
{
    return distinctDims(call.integers("axis", {{-1}}), rank);
}

Dims axesOrAll(const Call& call, std::size_t rank)
{
    const std::vector<Index> axes = call.integers("axis", std::vector<Index>());
    return axes.empty() ? dimsFrom(0, rank) : distinctDims(axes, rank);
}

Dims axisOrFirst(const Call& call, std::size_t rank)
{
    return {dimensionAt(call.integer("axis", 0), rank)};
}

Dims fromNormAxis(const Call& call, std::size_t rank)
{
    return dimsFrom(dimensionAt(call.integer("begin_norm_axis", 1), rank), rank);
}

Dims thoseOfGamma(const Call& call, std::size_t rank)
{
    return dimsFrom(rank - call.shapes[1].size(), rank);
}

// What attributes do to a signature.

void product(Signature& signature, const Call& call)
{
    Call upright = call;
    const std::array transposed{call.flag("transpose_a"), call.flag("transpose_b")};
    const auto transpose = [&](auto& tensors) {
        for (std::size_t input = 0; input < std::min<std::size_t>(2, tensors.size()); ++input) {
            if (transposed[input] && tensors[input].size() >= 2)
                std::iter_swap(tensors[input].rbegin(), tensors[input].rbegin() + 1);
        }
    };
    transpose(upright.shapes);
    try {
        signature = bindEquation({.text = "+mk, +kn -> *mn", .broadcast = "*"}, upright);
    } catch (const InputError& error) {
        if (upright.shapes == call.shapes)
            throw;
        throw shapeError("after transposing, " + error.finding.message);
    }
    transpose(signature.inputs);
}

std::array<Dims, 2> pairedDims(Signature& signature, const Call& call)
{
    const std::size_t left = call.shapes[0].size();
    const std::size_t right = call.shapes[1].size();
    const auto found = call.attributes.find("axes");
    if (found == call.attributes.end() || std::holds_alternative<Index>(found->second)) {
        const Index count = call.integer("axes");
        if (count < 0 || count > static_cast<Index>(std::min(left, right)))
            throw attributeError(fmt::format("axes is {}, but must be from 0 to {}", count, std::min(left, right)));
        return {dimsFrom(left - count, left), dimsFrom(0, count)};
    }
    std::vector<std::vector<Index>> lists;
    if (const auto* pair = std::get_if<std::vector<Index>>(&found->second); pair && pair->size() == 2) {
        lists = {{pair->front()}, {pair->back()}};
        signature.warnings.push_back(fmt::format("MindSpore rejects axes that are given as two integers. Write [[{}], "
                                                 "[{}]], which is what Shardscope assumes here",
                                                 pair->front(), pair->back()));
    } else if (const auto* given = std::get_if<std::vector<std::vector<Index>>>(&found->second)) {
        lists = *given;
    }
    if (lists.size() != 2 || lists[0].size() != lists[1].size())
        throw attributeError("axes must be an integer, or two lists of equal length");
    return {distinctDims(lists[0], left), distinctDims(lists[1], right)};
}

void tensorDot(Signature& signature, const Call& call)
{
    requireInputs(call, 2, 2);
    const std::array<Dims, 2> paired = pairedDims(signature, call);
    signature.inputs.resize(2);
    Term& output = signature.outputs.emplace_back();
    for (const std::size_t input : {0, 1}) {
        for (std::size_t dim = 0; dim < call.shapes[input].size(); ++dim) {
            const std::size_t pair = std::ranges::find(paired[input], dim) - paired[input].begin();
            Dim own{.size = call.shapes[input][dim]};
            if (pair == paired[input].size()) {
                own.factor = signature.addFactor(fmt::format("{}{}", "ab"[input], dim));
                output.push_back(own);
            } else if (input == 0) {
                own.factor = signature.addFactor(fmt::format("k{}", pair), FactorRole::Reduced);
            } else if (const Dim& partner = signature.inputs[0][paired[0][pair]]; partner.size == own.size) {
                own = partner;
            } else {
                throw shapeError(fmt::format("dimension {} of input 1 has size {}, but is paired with dimension {} of "
                                             "input 0, which has {}",
                                             dim, own.size, paired[0][pair], partner.size));
            }
            signature.inputs[input].push_back(own);
        }
    }
    for (Factor& factor : signature.factors)
        factor.searched = false;
    if (!signature.inputs[0].empty())
        signature.batchFactor = 0;
}

void prelu(Signature& signature, const Call&)
{
    if (signature.inputs[0][1].broadcast)
        throw shapeError(fmt::format("the weight has {} entries for 1 channel", signature.inputs[1][0].size));
    signature.factors[1].searched = false;
}

void cast(Signature& signature, const Call& call)
{
    if (call.attributes.contains("dtype"))
        signature.dtype = parseDType(call.text("dtype"));
}

void yieldsBool(Signature& signature, const Call&)
{
    signature.dtype = parseDType("bool");
}

void transpose(Signature& signature, const Call& call)
{
    const Term& input = signature.inputs[0];
    const Dims order = distinctDims(call.integers("perm"), input.size());
    if (order.size() != input.size())
        throw attributeError(fmt::format("perm lists {} of the input's {} dimensions", order.size(), input.size()));
    for (std::size_t dim = 0; dim < order.size(); ++dim)
        signature.outputs[0][dim] = input[order[dim]];
}

void expandDims(Signature& signature, const Call& call)
{
    Term& output = signature.outputs[0];
    output.insert(output.begin() + static_cast<Index>(dimensionAt(call.integer("axis"), output.size() + 1)), Dim());
}

void reshape(Signature& signature, const Call& call)
{
    const Shape asked = call.integers("shape");
    Shape shape = asked;
    const Index elements = checkedProduct(call.shapes[0]);
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
        *open = 1;
        validateShape(shape);
        *open = std::max<Index>(1, elements / checkedProduct(shape));
    }
    validateShape(shape);
    if (checkedProduct(shape) != elements)
        throw shapeError(fmt::format("the {} of shape {} do not fill shape {}", countText(elements, "element"),
                                     listText(call.shapes[0]), listText(asked)));
    signature.outputs[0].clear();
    for (const Index size : shape)
        signature.outputs[0].push_back({.size = size});
}

/// A dimension along which tensors are joined, divided or sliced stays whole, unless the user takes it upon themselves.
void pinUnlessSkipped(Signature& signature, const Call& call, std::size_t dim)
{
    signature.factors[dim].role = call.flag("skip_redistribution") ? FactorRole::Kept : FactorRole::Pinned;
    if (dim == 0)
        signature.batchFactor.reset();
}

void concat(Signature& signature, const Call& call)
{
    const std::size_t dim = axisOrFirst(call, call.shapes[0].size())[0];
    Index& joined = signature.outputs[0][dim].size = 0;
    for (const Shape& shape : call.shapes) {
        if (__builtin_add_overflow(joined, shape[dim], &joined))
            throw shapeError("the joined dimension has 2^63 elements or more");
    }
    pinUnlessSkipped(signature, call, dim);
}

void split(Signature& signature, const Call& call)
{
    const Term input = signature.inputs[0];
    const std::size_t dim = axisOrFirst(call, input.size())[0];
    const Index length = input[dim].size;
    std::vector<Index> sizes;
    if (call.attributes.contains("split_size")) {
        sizes = call.integers("split_size");
    } else {
        const Index count = call.integer("output_num", 1);
        if (count < 1 || count > limits::operatorTensors)
            throw attributeError(fmt::format("output_num is {}, not from 1 to {}", count, limits::operatorTensors));
        sizes.assign(count, length / count);
    }
    if (std::ranges::any_of(sizes, [](Index size) { return size < 1; })
        || std::accumulate(sizes.begin(), sizes.end(), Total{0}) != length)
        throw shapeError(
            fmt::format("dimension {} has size {}, which does not split into {}", dim, length, listText(sizes)));
    signature.outputs.assign(sizes.size(), input);
    for (std::size_t output = 0; output < sizes.size(); ++output)
        signature.outputs[output][dim].size = sizes[output];
    pinUnlessSkipped(signature, call, dim);
}

void stridedSlice(Signature& signature, const Call& call)
{
    Term& output = signature.outputs[0];
    const std::vector<Index> begins = call.integers("begin");
    const std::vector<Index> ends = call.integers("end");
    const std::vector<Index> strides = call.integers("strides", std::vector<Index>(begins.size(), 1));
    if (begins.size() > output.size() || ends.size() != begins.size() || strides.size() != begins.size()
        || std::ranges::any_of(strides, [](Index stride) { return stride < 1; }))
        throw attributeError("begin, end and strides need one entry per sliced dimension, and strides from 1 up");
    for (std::size_t dim = 0; dim < begins.size(); ++dim) {
        const Index length = output[dim].size;
        const auto place = [&](Index at) { return std::clamp<Index>(at < 0 ? at + length : at, 0, length); };
        output[dim].size = ceilDiv(std::max<Index>(0, place(ends[dim]) - place(begins[dim])), strides[dim]);
        if (output[dim].size != length)
            pinUnlessSkipped(signature, call, dim);
    }
}

void gather(Signature& signature, const Call& call)
{
    requireInputs(call, 2, 2);
    const Shape& tableShape = call.shapes[0];
    const auto axis = static_cast<Index>(axisOrFirst(call, tableShape.size())[0]);
    const Index batch = call.integer("batch_dims", 0);
    if (batch < 0 || batch > std::min(axis, std::ssize(call.shapes[1])))
        throw attributeError(fmt::format("batch_dims is {}, but must be from 0 to the axis, {}, and within the "
                                         "indices' dimensions",
                                         batch, axis));
    Term indices;
    for (const Index size : call.shapes[1])
        indices.push_back({.size = size, .factor = signature.addFactor(fmt::format("i{}", indices.size()))});
    Term table(indices.begin(), indices.begin() + batch);
    if (!std::ranges::equal(shapeOf(table), std::span(tableShape).first(batch)))
        throw shapeError(fmt::format("the table {} and the indices {} differ in their first {}", listText(tableShape),
                                     listText(call.shapes[1]), countText(batch, "dimension")));
    for (Index dim = batch; dim < std::ssize(tableShape); ++dim)
        table.push_back({.size = tableShape[dim],
                         .factor = signature.addFactor(fmt::format("t{}", dim),
                                                       dim == axis ? FactorRole::Pinned : FactorRole::Kept)});
    Term output = table;
    output.insert(output.erase(output.begin() + axis), indices.begin() + batch, indices.end());
    if (!indices.empty())
        signature.batchFactor = 0;
    signature.inputs = {table, indices};
    signature.outputs = {output};
}

void oneHot(Signature& signature, const Call& call)
{
    Term& output = signature.outputs[0];
    const std::size_t rank = output.size();
    const std::size_t dim = dimensionAt(call.integer("axis", -1), rank + 1);
    if (rank == 0 || (rank > 1 && dim != rank))
        throw attributeError("the indices must have 1 dimension. With axis -1 they may have more");
    const Dim depth{.size = call.integer("depth"), .factor = signature.addFactor("depth")};
    output.insert(output.begin() + static_cast<Index>(dim), depth);
    for (std::size_t factor = 1; rank > 1 && factor <= rank; ++factor)
        signature.factors[factor].role = FactorRole::Pinned;
    signature.strategyOnOutput = true;
    signature.typedLike = 1;
    signature.batchFactor = call.shapes[0][0] % call.devices == 0 ? output[0].factor : std::nullopt;
}

/// A mask or bias is [s, t] or [b, n, s, t]. A dimension of another size, broadcast or compressed, stays whole.
Term attentionMask(const Shape& shape, const Term& statistics, bool compressed)
{
    if (shape.size() != 2 && shape.size() != 4)
        throw shapeError(fmt::format("a mask needs 2 or 4 dimensions, but has shape {}", listText(shape)));
    Term mask(statistics.end() - std::ssize(shape), statistics.end());
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        if (compressed || shape[dim] != mask[dim].size)
            mask[dim] = {.size = shape[dim]};
    }
    return mask;
}

void flashAttention(Signature& signature, const Call& call)
{
    // In the order of the numbers that stand for them in a compiler dump.
    constexpr std::array<std::pair<std::string_view, std::string_view>, 4> layouts{{
        {"BSH", "bsn, bTn, bTn -> bns8, bns8, 1, bsn"},
        {"BNSD", "bnsD, bnTD, bnTE -> bns8, bns8, 1, bnsE"},
        {"SBH", "sbn, Tbn, Tbn -> bns8, bns8, 1, sbn"},
        {"BSND", "bsnD, bTnD, bTnE -> bns8, bns8, 1, bsnE"},
    }};
    const auto given = call.attributes.find("input_layout");
    const Index* number = given == call.attributes.end() ? nullptr : std::get_if<Index>(&given->second);
    const std::size_t layout =
        number ? *number : std::ranges::find(layouts, call.text("input_layout", "BSH"), [](const auto& known) {
                               return known.first;
                           }) - layouts.begin();
    if (layout >= layouts.size())
        throw attributeError("input_layout must be BSH, BNSD, SBH or BSND");

    requireInputs(call, 3, 6);
    Call plain = call;
    plain.shapes.resize(3);
    signature = bindEquation({.text = layouts[layout].second, .uneven = "n"}, plain);
    for (Factor& factor : signature.factors)
        factor.hasAxis = factor.role != FactorRole::Pinned;

    // The query's n counts heads, or heads times their size. Keys and values may have fewer heads.
    const Index heads = call.integer("head_num");
    const Dim query = signature.outputs[0][1];
    if (heads < 1 || (call.shapes[0].size() == 4 ? query.size != heads : query.size % heads != 0))
        throw shapeError(fmt::format("the query {} does not hold {} heads", listText(call.shapes[0]), heads));
    signature.outputs[0][1].size = signature.outputs[1][1].size = heads;
    for (const std::size_t input : {1, 2}) {
        Dim& dim = *std::ranges::find(signature.inputs[input], query.factor, &Dim::factor);
        if (heads > 1 && dim.size == query.size / heads)
            dim.factor.reset();
    }
    const Index sparseMode = call.integer("sparse_mode", 0);
    for (std::size_t input = 3; input < call.shapes.size(); ++input)
        signature.inputs.push_back(
            attentionMask(call.shapes[input], signature.outputs[0], sparseMode >= 2 && sparseMode <= 4));
}

constexpr Equation elementwise{.text = "* -> *"};
constexpr Equation broadcasting{.text = "+, + -> *", .broadcast = "*"};
constexpr Equation reducing{.text = "* -> ~", .marked = axesOrAll, .markedRole = FactorRole::Reduced};

// clang-format off
constexpr auto rules = std::to_array<Rule>({
    {.names = "MatMul BatchMatMul", .adjust = product, .arguments = "_ _ transpose_a transpose_b",
     .kind = Rule::Kind::Product, .ones = Rule::Ones::All, .scoring = Rule::Scoring::Product},
    {.names = "TensorDot", .adjust = tensorDot, .arguments = "_ _ axes", .scoring = Rule::Scoring::Product},
    {.names = "PReLU", .equation = {.text = "bc*, c -> bc*", .broadcast = "c"}, .adjust = prelu,
     .ones = Rule::Ones::AfterFirstInput, .scoring = Rule::Scoring::PReLU},
    {.names = "Abs Ceil Cos Elu Erf Exp FastGeLU Floor GeLU Gelu Identity Log Log1p LogicalNot Neg ReLU ReLU6 Reciprocal "
              "Rsqrt SiLU Sigmoid Sign Sin Softplus Sqrt Square Tanh Muls Divs AddScalar SubScalar PowTensorScalar",
     .equation = elementwise, .scoring = Rule::Scoring::Unary},
    {.names = "Cast", .equation = elementwise, .adjust = cast, .kind = Rule::Kind::Passing,
     .scoring = Rule::Scoring::Unary},
    {.names = "Add Sub Mul Div RealDiv FloorDiv FloorMod Mod Pow Maximum Minimum LogicalAnd LogicalOr",
     .equation = broadcasting, .scoring = Rule::Scoring::Binary},
    {.names = "Equal NotEqual Greater GreaterEqual Less LessEqual", .equation = broadcasting, .adjust = yieldsBool,
     .scoring = Rule::Scoring::Binary},
    {.names = "BiasAdd", .equation = {.text = "bc*, c -> bc*"}, .scoring = Rule::Scoring::Binary},
    {.names = "Softmax LogSoftmax", .equation = {.text = "* -> *", .marked = axesOrLast}, .arguments = "_ axis",
     .scoring = Rule::Scoring::Unary},
    {.names = "LayerNorm", .equation = {.text = "*, +, + -> *, ~, ~", .marked = fromNormAxis},
     .arguments = "_ _ _ begin_norm_axis begin_params_axis epsilon", .outputs = 3},
    {.names = "RmsNorm", .equation = {.text = "*, + -> *, ~", .marked = thoseOfGamma, .markedRole = FactorRole::Averaged},
     .arguments = "_ _ epsilon", .reduction = "avg", .outputs = 2},
    {.names = "ReduceSum Sum", .equation = reducing, .adjust = cast, .arguments = "_ axis keep_dims"},
    {.names = "ReduceMean Mean", .equation = reducing, .adjust = cast, .arguments = "_ axis keep_dims", .reduction = "avg"},
    {.names = "ReduceMax", .equation = reducing, .adjust = cast, .arguments = "_ axis keep_dims", .reduction = "max"},
    {.names = "ReduceMin", .equation = reducing, .adjust = cast, .arguments = "_ axis keep_dims", .reduction = "min"},
    {.names = "Transpose TransposeView", .equation = elementwise, .adjust = transpose, .arguments = "_ perm",
     .mirrors = Rule::Mirrors::None},
    {.names = "ExpandDims", .equation = elementwise, .adjust = expandDims, .arguments = "_ axis"},
    {.names = "Reshape", .equation = elementwise, .adjust = reshape, .arguments = "_ shape",
     .kind = Rule::Kind::Reshape},
    {.names = "Gather", .adjust = gather, .arguments = "_ _ axis batch_dims", .kind = Rule::Kind::Lookup,
     .mirrors = Rule::Mirrors::FirstInput},
    {.names = "Concat", .equation = {.text = "* -> *", .uneven = "~", .variadic = true, .marked = axisOrFirst},
     .adjust = concat, .arguments = "_ axis"},
    {.names = "Split", .equation = elementwise, .adjust = split, .arguments = "_ axis output_num"},
    {.names = "SplitWithSize", .equation = elementwise, .adjust = split, .arguments = "_ split_size axis"},
    {.names = "StridedSlice", .equation = elementwise, .adjust = stridedSlice, .arguments = "_ begin end strides"},
    {.names = "OneHot", .equation = {.text = "*, , -> *"}, .adjust = oneHot, .arguments = "_ depth _ _ axis",
     .mirrors = Rule::Mirrors::None},
    {.names = "SoftmaxCrossEntropyWithLogits", .equation = {.text = "b*C, b*C -> b, b*C"}, .outputs = 2},
    {.names = "FlashAttentionScore", .adjust = flashAttention,
     .arguments = "_ _ _ _ _ _ _ _ _ _ head_num keep_prob scale_value pre_tokens next_tokens inner_precise "
                  "input_layout sparse_mode",
     .mirrors = Rule::Mirrors::FirstInput, .outputs = 4, .namedOutput = 3},
});
// clang-format on

const std::map<std::string_view, const Rule*>& rulesByName()
{
    static const auto byName = [] {
        std::map<std::string_view, const Rule*> all;
        for (const Rule& rule : rules) {
            for (const std::string_view name : wordsOf(rule.names))
                all.emplace(name, &rule);
        }
        return all;
    }();
    return byName;
}

} // namespace

Signature Rule::bind(const Call& call) const
{
    Signature signature = equation.text.empty() ? Signature() : bindEquation(equation, call);
    if (adjust)
        adjust(signature, call);
    for (const Term& output : signature.outputs)
        validateShape(shapeOf(output));
    return signature;
}

std::vector<std::string_view> Rule::argumentNames() const
{
    return wordsOf(arguments);
}

bool Rule::knowsAttribute(std::string_view name, const Attribute& value) const
{
    constexpr std::string_view everywhere = "cross_batch skip_redistribution self_define_shard";
    constexpr std::string_view harmless = "alpha approximate beta comment eps epsilon exponent input_names off_value "
                                          "on_value other output_names primitive_target rounding_mode threshold";
    constexpr std::string_view harmlessIfOff =
        "begin_mask ellipsis_mask end_mask new_axis_mask shrink_axis_mask skip_mode";
    const auto isIn = [&](std::string_view list) { return std::ranges::count(wordsOf(list), name) > 0; };
    if (name == "dtype")
        return adjust == cast;
    if (name == "data_format")
        return value == Attribute(std::string("NCHW"));
    if (isIn(harmlessIfOff))
        return value == Attribute(Index{0}) || value == Attribute(false);
    return isIn(arguments) || isIn(everywhere) || isIn(harmless);
}

std::size_t Rule::outputCount(const Attributes& attributes) const
{
    Index count = 0;
    if (adjust == split) {
        const auto sizes = attributes.find("split_size");
        const auto found = sizes != attributes.end() ? sizes : attributes.find("output_num");
        const Attribute* value = found == attributes.end() ? nullptr : &found->second;
        if (const auto* list = std::get_if<std::vector<Index>>(value))
            count = std::ssize(*list);
        else if (const auto* number = std::get_if<Index>(value); number && found != sizes)
            count = *number;
    }
    return count < 1 || count > limits::operatorTensors ? outputs : count;
}

const Rule* findRule(std::string_view type)
{
    if (type.ends_with("Ext"))
        type.remove_suffix(3);
    const auto found = rulesByName().find(type);
    return found == rulesByName().end() ? nullptr : found->second;
}

std::vector<std::string_view> operatorTypes()
{
    std::vector<std::string_view> names;
    for (const auto& [name, rule] : rulesByName())
        names.push_back(name);
    return names;
}

} // namespace shardscope
