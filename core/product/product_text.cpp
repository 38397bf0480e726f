#include "core/base/text.h"
#include "core/notation/notations.h"
#include "core/product/local_product.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace shardscope {
namespace {

using notation::Reading;
using notation::Scanner;

/// A tensor before it has sizes.
struct TypedTensor {
    std::string name;
    DimNames indices;
    /// None if the split is to be derived.
    std::optional<Layout> layout;
    std::size_t offset = 0;

    bool has(const std::string& index) const { return std::ranges::count(indices, index) > 0; }
};

/// Books write an arrow and a dot. Their stand-ins have as many bytes, so that messages point at the right place.
std::string withPlainSigns(std::string text)
{
    for (const auto& [sign, plain] :
         {std::pair<std::string_view, std::string_view>("→", "-> "), {"·", "* "}, {"⋅", "*  "}}) {
        for (std::size_t at = text.find(sign); at != std::string::npos; at = text.find(sign, at))
            text.replace(at, sign.size(), plain);
    }
    return text;
}

std::map<std::string, Index> readSizes(const std::string& text)
{
    std::map<std::string, Index> sizes;
    for (Scanner in(text, "sizes"); !in.atEnd(); in.take(",")) {
        const std::size_t offset = in.offset();
        const std::string index = in.name("a size such as I=8");
        if (!in.take(":"))
            in.expect("=");
        const Index size = in.integer();
        if (size < 1)
            in.fail(offset, fmt::format("the size of {:.80} is {}, but must be at least 1", index, size));
        if (!sizes.emplace(index, size).second)
            in.fail(offset, fmt::format("{:.80} has two sizes", index));
    }
    return sizes;
}

class ChainReader {
public:
    explicit ChainReader(const ProductText& text)
        : m_text(withPlainSigns(text.expression))
        , m_sizes(readSizes(text.sizes))
        , m_reading(Scanner(m_text, "product"), {}, {})
    {
        m_reading.mesh = parseMesh(text.mesh);
        for (const auto& [index, size] : m_sizes)
            m_reading.knownNames.push_back(index);
    }

    ProductChain read()
    {
        Scanner& in = m_reading.in;
        m_tensors.push_back(readOperand());
        do {
            if (std::ssize(m_tensors) > 2 * ProductChain::mostProducts)
                in.fail(in.offset(), fmt::format("a chain can have at most {} products", ProductChain::mostProducts));
            if (!in.take("*") && !in.take("@"))
                in.expected(R"("*")", "Write a product as A[I_x, J] * B[J, K] -> C[I_x, K].");
            m_tensors.push_back(readOperand());
            m_tensors.push_back(readResult(m_tensors.rbegin()[1], m_tensors.back()));
        } while (!in.atEnd());

        completeSizes();
        for (std::size_t first = 0; first + 2 < m_tensors.size(); first += 2) {
            Product product{{sized(m_tensors[first]), sized(m_tensors[first + 1]), sized(m_tensors[first + 2])}};
            m_chain.derived.push_back(!m_tensors[first + 2].layout);
            if (m_chain.derived.back()) {
                m_tensors[first + 2].layout = derivedLayout(product);
                product.tensors[Product::Result] = sized(m_tensors[first + 2]);
            }
            m_chain.products.push_back(std::move(product));
        }
        return m_chain;
    }

private:
    TypedTensor readName(std::string otherwise)
    {
        const std::size_t offset = m_reading.in.offset();
        return {.name = m_reading.in.atName() ? m_reading.in.name("a name") : std::move(otherwise), .offset = offset};
    }

    void readIndices(TypedTensor& tensor)
    {
        m_reading.releaseAxes();
        tensor.layout = notation::readSubscripts(m_reading);
        tensor.indices = m_reading.tensor.names;
    }

    /// The first of C, D, … that no tensor has.
    std::string freeName(char letter) const
    {
        while (std::ranges::count(m_tensors, std::string{letter}, &TypedTensor::name) > 0)
            ++letter;
        return {letter};
    }

    TypedTensor readOperand()
    {
        TypedTensor tensor = readName(freeName('A'));
        if (!m_reading.in.at("["))
            m_reading.in.expected("a tensor such as A[I_x, J]");
        readIndices(tensor);
        return tensor;
    }

    TypedTensor readResult(const TypedTensor& left, const TypedTensor& right)
    {
        Scanner& in = m_reading.in;
        const bool written = in.take("->") || in.take("=");
        if (!written && !in.atEnd() && !in.at("*") && !in.at("@"))
            in.expected(R"("->")");
        TypedTensor result = readName(freeName('C'));
        if (written && in.at("[")) {
            readIndices(result);
            if (in.at("?") && !notation::usedAxes(*result.layout).empty())
                in.fail(in.offset(), "a result cannot have both a split and a question mark", "Remove one of the two.");
            if (in.take("?"))
                result.layout.reset();
        } else {
            for (const auto& [own, other] : {std::pair(&left, &right), {&right, &left}})
                std::ranges::copy_if(own->indices, std::back_inserter(result.indices),
                                     [other = other](const std::string& index) { return !other->has(index); });
        }
        for (const TypedTensor* tensor : {&left, &right, &std::as_const(result)}) {
            for (const std::string& index : tensor->indices) {
                if (std::ranges::count(std::array{left.has(index), right.has(index), result.has(index)}, true) == 1)
                    in.fail(tensor->offset, fmt::format("only {:.80} has the index {:.80}", tensor->name, index),
                            "Every index must be in both operands, or in one operand and the result.");
            }
        }
        return result;
    }

    void completeSizes()
    {
        std::map<std::string, Index> pieces;
        for (const TypedTensor& tensor : m_tensors) {
            for (std::size_t dim = 0; dim < tensor.indices.size(); ++dim) {
                Index& count = pieces.try_emplace(tensor.indices[dim], 1).first->second;
                count = tensor.layout ? std::lcm(count, tensor.layout->parts(dim)) : count;
            }
        }
        std::vector<std::string> assumed;
        std::vector<std::string> unused;
        for (const auto& [index, count] : pieces) {
            if (m_sizes.emplace(index, count == 1 ? 4 : 2 * count).second)
                assumed.push_back(fmt::format("{}={}", index, m_sizes[index]));
        }
        for (const auto& [index, size] : m_sizes) {
            if (!pieces.contains(index))
                unused.push_back(index);
        }
        if (!assumed.empty()) {
            m_chain.straySizes = unused;
            m_chain.notes.push_back(fmt::format("These sizes are assumed: {}.", fmt::join(assumed, ", ")));
        }
        if (!unused.empty())
            m_chain.notes.push_back(
                fmt::format("The product has no index {}, so that size is not used.", someOf(unused)));
    }

    Operand sized(const TypedTensor& tensor) const
    {
        const Layout layout = tensor.layout.value_or(Layout(*m_reading.mesh, std::vector<Cuts>(tensor.indices.size())));
        Shape shape;
        for (const std::string& index : tensor.indices) {
            const Index pieces = layout.parts(shape.size());
            if (shape.emplace_back(m_sizes.at(index)) % pieces != 0)
                throw ParseError({.code = "size-indivisible",
                                  .message = fmt::format(
                                      "{:.80} splits {:.80} over {} devices, but its size {} does not divide evenly",
                                      tensor.name, index, pieces, shape.back()),
                                  .remedy = fmt::format("Make the size a multiple of {}.", pieces)},
                                 0, "sizes");
        }
        validateShape(shape);
        return {tensor.name, tensor.indices, {layout, shape}};
    }

    std::string m_text;
    std::map<std::string, Index> m_sizes;
    Reading m_reading;
    std::vector<TypedTensor> m_tensors;
    ProductChain m_chain;
};

} // namespace

ProductChain parseProduct(const ProductText& text)
{
    return ChainReader(text).read();
}

} // namespace shardscope
