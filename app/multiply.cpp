#include "app/console.h"
#include "app/product_input.h"
#include "core/base/text.h"
#include "core/report/product_report.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

const Option expressionArgument{"EXPRESSION", "",
                                "A product such as \"A[I_x, J] * B[J, K] -> C[I_x, K]\", or a chain of two"};

Json productsJson(std::span<const ProductPlan> plans)
{
    Json steps = Json::array();
    std::string expression = plans.front().product.tensors[Product::Left].text();
    for (const ProductPlan& plan : plans) {
        expression += fmt::format(" * {} -> {}", plan.product.tensors[Product::Right].text(),
                                  plan.product.tensors[Product::Result].text());
        for (const ProductStep& step : plan.steps()) {
            Json& json = steps.emplace_back(Json{{"kind", "multiply"}});
            if (const Step* move = plan.stepOf(step))
                json = {{"kind", nameOf(move->kind)},
                        {"tensor", plan.product.tensors[step.role].name},
                        {"group_size", move->groupSize},
                        {"elements", plan.bufferOf(step)},
                        {"received", totalJson(plan.received(step))}};
            json["text"] = stepSentence(plan, step);
        }
    }
    return {{"expression", expression},
            {"verified", std::ranges::all_of(plans, &ProductPlan::verified)},
            {"received", totalJson(receivedIn(plans))},
            {"steps", steps}};
}

void printProducts(std::string_view title, std::span<const ProductPlan> plans)
{
    printLine(title);
    for (const ProductPlan& plan : plans) {
        printLine("  " + plan.product.text());
        for (Index number = 0; const ProductStep& step : plan.steps()) {
            const Total received = plan.received(step);
            printLine(fmt::format("{:>5}  {}{}", ++number, stepName(plan, step),
                                  received == 0 ? "" : ": a rank receives " + countText(received, "element")));
            printLine(fmt::format("       {}.", stepSentence(plan, step)));
        }
    }
    printLine(fmt::format("  {}.", productVerdict(plans)));
}

ExitStatus runMultiply(const Arguments& arguments)
{
    const ProductChain chain =
        parseTypedProduct({arguments.required(expressionArgument), arguments.required(meshOption),
                           arguments.text(sizesOption).value_or("")});
    const bool cheapest = arguments.has(cheapestOption);
    const auto forward = planProducts(chain.products, cheapest, terminalProgress());
    const auto backward = planProducts(arguments.has(backwardOption) ? chain.backward() : std::vector<Product>(),
                                       cheapest, terminalProgress());
    std::vector<std::string> notes = chain.notes;
    std::vector<Finding> findings;
    for (const auto* plans : {&forward, &backward}) {
        std::ranges::copy(productNotes(*plans), std::back_inserter(notes));
        if (!std::ranges::all_of(*plans, &ProductPlan::verified))
            findings.push_back(
                {.code = "plan-wrong", .message = "the steps do not give the product of the whole tensors"});
    }

    if (arguments.has(jsonOption)) {
        Json answer = productsJson(forward);
        answer.update({{"notes", notes}, {"sizes", Json::object()}});
        for (const Product& product : chain.products) {
            for (const std::string& index : product.indices())
                answer["sizes"][index] = product.sizeOf(index);
        }
        for (const ProductPlan& plan : backward)
            answer["backward"].push_back(productsJson({&plan, 1}));
        beginAnswer().members(answer);
        endAnswer(findings);
        return statusOf(findings);
    }
    printLine(startSentence(forward) + '.');
    printLine();
    printProducts("Forward", forward);
    if (!backward.empty()) {
        printLine();
        printProducts("Backward", backward);
    }
    if (!notes.empty())
        printLine();
    for (const std::string& note : notes)
        printLine(note);
    flushOutput();
    reportFindings(findings);
    return statusOf(findings);
}

const bool multiplyRegistered = registerCommand({
    .name = "multiply",
    .summary = "Show the local products and the collectives of a sharded product",
    .options = {expressionArgument, meshOption, sizesOption, backwardOption, cheapestOption, jsonOption},
    .run = runMultiply,
});

} // namespace
} // namespace shardscope
