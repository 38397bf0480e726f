#include "core/report/product_report.h"

#include "core/base/text.h"
#include "core/plan/steps.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

/// "split by ff over tp", or "whole"
std::string operandSplitText(const Operand& tensor)
{
    std::vector<std::string> parts;
    for (std::size_t dim = 0; dim < tensor.indices.size(); ++dim) {
        std::vector<std::string> axes;
        for (const Cut& cut : tensor.sharding.layout().dims()[dim])
            axes.push_back(tensor.sharding.mesh().nameOf(cut.axis));
        if (!axes.empty())
            parts.push_back(fmt::format("by {} over {}", tensor.indices[dim], fmt::join(axes, " and ")));
    }
    std::vector<std::string> pending;
    for (const SubAxis& axis : tensor.sharding.layout().partialAxes())
        pending.push_back(tensor.sharding.mesh().nameOf(axis));
    const std::string sum = fmt::format("a partial sum along {}", fmt::join(pending, " and "));
    if (parts.empty())
        return pending.empty() ? "whole on every rank" : sum;
    return fmt::format("{}split {}", pending.empty() ? "" : sum + ", ", fmt::join(parts, ", and "));
}

} // namespace

std::string stepName(const ProductPlan& plan, const ProductStep& step)
{
    const Step* move = plan.stepOf(step);
    if (!move)
        return "Multiply for " + plan.product.tensors[Product::Result].name;
    const bool isVerb = move->kind != StepKind::Slice && move->kind != StepKind::Permute;
    return fmt::format("{}{} {}", plainNameOf(move->kind), isVerb ? "" : " of", plan.product.tensors[step.role].name);
}

std::string stepSentence(const ProductPlan& plan, const ProductStep& step)
{
    if (const Step* move = plan.stepOf(step))
        return move->text;
    const auto& [left, right, result] = plan.product.tensors;
    const Index terms = groupSize(plan.local(Product::Result).layout().partialAxes());
    const std::string start = fmt::format("Each rank multiplies its slices of {} and {}.", left.name, right.name);
    if (terms == 1)
        return fmt::format("{} That gives it a finished slice of {}, and nothing is sent", start, result.name);
    std::vector<std::string> shares;
    Index pieces = terms;
    for (const Product::Role role : {Product::Left, Product::Right}) {
        const Index own = groupSize(plan.local(role).layout().partialAxes());
        pieces /= own;
        if (own > 1)
            shares.push_back("one term of " + plan.product.tensors[role].name);
    }
    if (pieces > 1)
        shares.push_back(fmt::format("1/{} of {}", pieces, fmt::join(plan.product.contracted(), " × ")));
    return fmt::format("{} It has only {}, so it gets one term of {}", start, fmt::join(shares, " and "), result.name);
}

std::string startSentence(std::span<const ProductPlan> plans)
{
    std::vector<std::string> seen;
    std::vector<std::string> sentences;
    for (const ProductPlan& plan : plans) {
        for (const Operand& tensor : plan.product.tensors) {
            if (&tensor != &plan.product.tensors[Product::Result] && std::ranges::count(seen, tensor.text()) == 0)
                sentences.push_back(fmt::format("{} is {}", tensor.name, operandSplitText(tensor)));
            seen.push_back(tensor.text());
        }
    }
    return fmt::format("{}", fmt::join(sentences, ". "));
}

std::string productVerdict(std::span<const ProductPlan> plans)
{
    if (!std::ranges::all_of(plans, &ProductPlan::verified))
        return "NOT verified: the steps do not give the product of the whole tensors";
    const Total received = receivedIn(plans);
    return "Verified: every rank ends with its part of the whole product. "
           + (received == 0 ? "Nothing is sent" : "The busiest device receives " + countText(received, "element"));
}

std::vector<std::string> productNotes(std::span<const ProductPlan> plans)
{
    std::vector<std::string> notes;
    if (std::ranges::any_of(plans, &ProductPlan::searchStopped))
        notes.emplace_back("The search stopped at its limit, so a cheaper plan may exist.");
    for (std::size_t at = 0; at + 1 < plans.size(); ++at) {
        const Operand& gradient = plans[at].product.tensors[Product::Left];
        const ProductPlan& next = plans[at + 1];
        if (gradient.text() == next.product.tensors[Product::Right].text()
            && plans[at].local(Product::Left) == next.local(Product::Right)
            && std::ranges::any_of(next.plans[Product::Right].steps, isCollective, &Step::kind))
            notes.push_back(fmt::format(
                "Both gradients move {} in the same way. That is counted twice, but a framework does it once.",
                gradient.name));
    }
    return notes;
}

std::string elementText(const Product& product, std::span<const Index> element)
{
    return fmt::format("{}[{}]", product.tensors[Product::Result].name, fmt::join(element, ", "));
}

std::string elementSentence(const Product& product, std::span<const Index> element)
{
    const auto partOf = [&](const Operand& tensor) {
        std::vector<std::string> places;
        for (const std::string& index : tensor.indices) {
            const auto kept = product.tensors[Product::Result].dimOf(index);
            places.push_back(kept ? std::to_string(element[*kept]) : ":");
        }
        if (places.size() == 2 && std::ranges::count(places, ":") == 1)
            return fmt::format("{} of {}", places[1] == ":" ? "row " + places[0] : "column " + places[1], tensor.name);
        return fmt::format("{}[{}]", tensor.name, fmt::join(places, ", "));
    };
    constexpr std::size_t longest = 48;
    const auto& [left, right, result] = product.tensors;
    const std::string full =
        fmt::format("{} is {} times {}", elementText(product, element), partOf(left), partOf(right));
    return full.size() <= longest ? full : elementText(product, element) + " adds up these products";
}

Table productTable(std::span<const ProductPlan> plans)
{
    std::vector<std::vector<std::string>> rows;
    for (const ProductPlan& plan : plans) {
        for (const ProductStep& step : plan.steps()) {
            const Step* move = plan.stepOf(step);
            rows.push_back({plan.product.text(), stepName(plan, step), move ? std::to_string(move->groupSize) : "",
                            move ? std::to_string(plan.bufferOf(step)) : "", fmt::format("{}", plan.received(step)),
                            stepSentence(plan, step)});
        }
    }
    return tableOf({"product", "step", "group size", "buffer", "received by the busiest", "text"}, std::move(rows));
}

} // namespace shardscope
