#include "core/family/formula.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace shardscope {
namespace {

/// None if the word is neither a small number nor a key.
std::optional<Formula::Factor> factorOf(std::string_view word, bool divides)
{
    Index number = 0;
    if (word.empty()
        || word.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.")
               != std::string_view::npos)
        return std::nullopt;
    if (word.front() < '0' || word.front() > '9')
        return Formula::Factor{settingNamed(word), 1, divides};
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    if (error != std::errc() || end != word.end() || number > limits::modelSize)
        return std::nullopt;
    return Formula::Factor{std::nullopt, number, divides};
}

} // namespace

std::optional<Index> Formula::valueFor(const Settings& settings) const
{
    Total sum = 0;
    for (const std::vector<Factor>& factors : terms) {
        Index product = 1;
        for (const Factor& factor : factors) {
            if (factor.setting && !settings.contains(*factor.setting))
                return std::nullopt;
            const Index value = factor.setting ? settings.at(*factor.setting) : factor.number;
            if (factor.divides && value == 0)
                return std::nullopt;
            product = factor.divides ? product / value : checkedProduct(product, value);
        }
        sum += product;
    }
    return static_cast<Index>(std::min<Total>(sum, std::numeric_limits<Index>::max()));
}

std::set<Setting> Formula::unknownsIn(const Settings& settings) const
{
    std::set<Setting> unknown;
    for (const std::vector<Factor>& factors : terms) {
        for (const Factor& factor : factors) {
            if (factor.setting
                && (!settings.contains(*factor.setting) || (factor.divides && settings.at(*factor.setting) == 0)))
                unknown.insert(*factor.setting);
        }
    }
    return unknown;
}

Formula parseFormula(std::string_view text)
{
    constexpr std::size_t longest = 1000;
    Formula sum;
    char sign = '*';
    for (std::size_t begin = 0; begin <= text.size();) {
        const std::size_t end = std::min(text.find_first_of("+*/", begin), text.size());
        const std::optional<Formula::Factor> factor = factorOf(trimmed(text.substr(begin, end - begin)), sign == '/');
        if (!factor || text.size() > longest || (factor->divides && factor->number == 0))
            throw InputError("family-invalid", fmt::format("cannot read the length \"{:.100}\"", text),
                             "Write keys and whole numbers with +, * and / between them, and no brackets.");
        if (sign == '+')
            sum.terms.emplace_back();
        sum.terms.back().push_back(*factor);
        sign = end < text.size() ? text[end] : '*';
        begin = end + 1;
    }
    return sum;
}

Formula operator+(const Formula& left, const Formula& right)
{
    Formula sum = left;
    sum.terms.insert(sum.terms.end(), right.terms.begin(), right.terms.end());
    return sum;
}

Formula operator*(const Formula& left, const Formula& right)
{
    Formula product;
    product.terms.clear();
    for (const std::vector<Formula::Factor>& first : left.terms) {
        for (const std::vector<Formula::Factor>& second : right.terms) {
            std::vector<Formula::Factor>& factors = product.terms.emplace_back(first);
            factors.insert(factors.end(), second.begin(), second.end());
        }
    }
    return product;
}

} // namespace shardscope
