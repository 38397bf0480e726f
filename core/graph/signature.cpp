#include "core/graph/signature.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

namespace shardscope {
namespace {

template <typename Value>
Value attribute(const Call& call, std::string_view name, std::optional<Value> fallback, std::string_view kind)
{
    const auto found = call.attributes.find(name);
    if (found == call.attributes.end()) {
        if (!fallback)
            throw attributeError(fmt::format("the operator needs the attribute {}, {}", name, kind));
        return std::move(*fallback);
    }
    if (const auto* value = std::get_if<Value>(&found->second))
        return *value;
    throw attributeError(fmt::format("the attribute {} must be {}", name, kind));
}

std::vector<std::string> termsOf(std::string_view side)
{
    std::vector<std::string> terms(1);
    for (const char letter : side) {
        if (letter == ',')
            terms.emplace_back();
        else if (letter != ' ')
            terms.back() += letter;
    }
    return terms;
}

bool isRun(char letter)
{
    return letter == '*' || letter == '+' || letter == '~';
}

class Binder {
public:
    Binder(const Equation& equation, const Call& call)
        : m_equation(equation)
        , m_call(call)
    {
    }

    Signature bind()
    {
        const std::size_t arrow = m_equation.text.find("->");
        const std::string_view results = m_equation.text.substr(arrow + 2);
        std::vector<std::string> terms = termsOf(m_equation.text.substr(0, arrow));
        requireInputs(m_call, terms.size(), m_equation.variadic ? limits::operatorTensors : terms.size());
        terms.resize(m_call.shapes.size(), std::string(terms.back()));

        for (std::size_t input = 0; input < terms.size(); ++input)
            m_runLength = std::max(m_runLength, runLength(terms[input], input));
        if (m_equation.marked)
            m_marked = m_equation.marked(m_call, m_runLength);
        for (const std::string& term : terms)
            declareFactors(term, results);
        for (std::size_t input = 0; input < terms.size(); ++input)
            m_signature.inputs.push_back(bindInput(terms[input], input));
        for (Term& term : m_signature.inputs) {
            for (Dim& dim : term)
                dim.broadcast = dim.size == 1 && m_uses[*dim.factor].mayBroadcast && m_uses[*dim.factor].size > 1;
        }
        for (const std::string& term : termsOf(results))
            m_signature.outputs.push_back(bindOutput(term));
        if (!m_signature.factors.empty())
            m_signature.batchFactor = 0;
        return std::move(m_signature);
    }

private:
    /// A factor's size, and the dimension that set it.
    struct Use {
        bool mayBroadcast = false;
        bool mayDiffer = false;
        Index size = 0;
        std::size_t input = 0;
        std::size_t dim = 0;
    };

    std::size_t runLength(const std::string& term, std::size_t input) const
    {
        const Shape& shape = m_call.shapes[input];
        const bool hasRun = std::ranges::any_of(term, isRun);
        const std::size_t letters = term.size() - (hasRun ? 1 : 0);
        if (hasRun ? shape.size() < letters : shape.size() != letters)
            throw shapeError(fmt::format("input {} has shape {}, but needs {}{}", input, listText(shape),
                                         hasRun ? "at least " : "", countText(letters, "dimension")));
        return shape.size() - letters;
    }

    bool isMarked(std::size_t place) const { return std::ranges::find(m_marked, place) != m_marked.end(); }

    void declare(std::string name, Factor::Role role, char broadcastAs, char unevenAs)
    {
        m_signature.addFactor(std::move(name), role);
        m_uses.push_back({.mayBroadcast = m_equation.broadcast.find(broadcastAs) != std::string_view::npos,
                          .mayDiffer = m_equation.uneven.find(unevenAs) != std::string_view::npos});
    }

    void declareFactors(const std::string& term, std::string_view results)
    {
        for (std::size_t at = 0; at < term.size(); ++at) {
            const char letter = isRun(term[at]) ? '*' : term[at];
            if (!m_firstFactor.emplace(letter, m_signature.factors.size()).second)
                continue;
            if (letter == '*') {
                for (std::size_t place = 0; place < m_runLength; ++place)
                    declare(fmt::format("d{}", at + place),
                            isMarked(place) ? m_equation.markedRole : Factor::Role::Kept, '*',
                            isMarked(place) ? '~' : '*');
                continue;
            }
            const bool kept = results.find(letter) != std::string_view::npos;
            const Factor::Role unpinned = kept ? Factor::Role::Kept : Factor::Role::Reduced;
            declare(lowerCase({&letter, 1}), std::isupper(letter) != 0 ? Factor::Role::Pinned : unpinned, letter,
                    letter);
        }
    }

    void addDim(Term& term, std::size_t factor, std::size_t input)
    {
        const std::size_t dim = term.size();
        const Index size = m_call.shapes[input][dim];
        Use& use = m_uses[factor];
        if (use.size == 0 || (use.size == 1 && use.mayBroadcast)) {
            use.size = size;
            use.input = input;
            use.dim = dim;
        } else if (size != use.size && !use.mayDiffer && (size != 1 || !use.mayBroadcast)) {
            throw shapeError(fmt::format("dimension {} of input {} {} has size {}, but must match dimension {} of "
                                         "input {} {}, which has {}",
                                         dim, input, listText(m_call.shapes[input]), size, use.dim, use.input,
                                         listText(m_call.shapes[use.input]), use.size));
        }
        term.push_back({.size = size, .factor = factor});
    }

    Term bindInput(const std::string& letters, std::size_t input)
    {
        Term term;
        const std::size_t length = runLength(letters, input);
        for (const char letter : letters) {
            if (!isRun(letter)) {
                addDim(term, m_firstFactor.at(letter), input);
                continue;
            }
            if (letter == '*' && length != m_runLength)
                throw shapeError(fmt::format("input {} has shape {}, but needs {}, to match another input", input,
                                             listText(m_call.shapes[input]),
                                             countText(letters.size() - 1 + m_runLength, "dimension")));
            for (std::size_t place = m_runLength - length; place < m_runLength; ++place)
                addDim(term, m_firstFactor.at('*') + place, input);
        }
        return term;
    }

    Term bindOutput(const std::string& letters) const
    {
        Term term;
        const auto keep = [&](std::size_t factor) { term.push_back({.size = m_uses[factor].size, .factor = factor}); };
        for (const char letter : letters) {
            if (std::isdigit(letter) != 0) {
                term.push_back({.size = letter - '0'});
            } else if (!isRun(letter)) {
                keep(m_firstFactor.at(letter));
            } else {
                for (std::size_t place = 0; place < m_runLength; ++place) {
                    if (letter != '~' || !isMarked(place))
                        keep(m_firstFactor.at('*') + place);
                    else if (m_equation.markedRole != Factor::Role::Reduced || m_call.flag("keep_dims"))
                        term.emplace_back();
                }
            }
        }
        return term;
    }

    const Equation& m_equation;
    const Call& m_call;
    Signature m_signature;
    std::vector<Use> m_uses;
    std::map<char, std::size_t> m_firstFactor;
    std::size_t m_runLength = 0;
    std::vector<std::size_t> m_marked;
};

} // namespace

bool Call::flag(std::string_view name) const
{
    return attribute<bool>(*this, name, false, "true or false");
}

Index Call::integer(std::string_view name, std::optional<Index> fallback) const
{
    return attribute(*this, name, fallback, "an integer");
}

std::vector<Index> Call::integers(std::string_view name, std::optional<std::vector<Index>> fallback) const
{
    if (const auto found = attributes.find(name); found != attributes.end() && std::get_if<Index>(&found->second))
        return {integer(name)};
    return attribute(*this, name, std::move(fallback), "a list of integers");
}

std::string Call::text(std::string_view name, std::optional<std::string> fallback) const
{
    return attribute(*this, name, std::move(fallback), "a string");
}

std::size_t dimensionAt(Index axis, std::size_t tensorRank)
{
    const auto count = static_cast<Index>(tensorRank);
    if (axis < -count || axis >= count)
        throw attributeError(fmt::format("there is no axis {} in a tensor of {}", axis, countText(count, "dimension")));
    return axis < 0 ? axis + count : axis;
}

InputError attributeError(std::string message)
{
    return {"attribute-invalid", std::move(message)};
}

InputError shapeError(std::string message)
{
    return {"shape-mismatch", std::move(message)};
}

Shape shapeOf(const Term& term)
{
    Shape shape(term.size());
    std::ranges::transform(term, shape.begin(), &Dim::size);
    return shape;
}

std::vector<Term> Signature::described() const
{
    std::vector<Term> terms = inputs;
    if (strategyOnOutput)
        terms[0] = outputs[0];
    return terms;
}

std::size_t Signature::addFactor(std::string name, Factor::Role role)
{
    factors.push_back({.name = std::move(name), .role = role});
    return factors.size() - 1;
}

Signature bindEquation(const Equation& equation, const Call& call)
{
    return Binder(equation, call).bind();
}

void requireInputs(const Call& call, std::size_t least, std::size_t most)
{
    const std::size_t given = call.shapes.size();
    if (given < least || given > most)
        throw InputError("inputs-invalid", fmt::format("the operator takes {}{}, but has {}",
                                                       least == most ? "" : (given < least ? "at least " : "at most "),
                                                       countText(given < least ? least : most, "input"), given));
}

} // namespace shardscope
