#include "core/report/convert_report.h"
#include "core/base/text.h"
#include "core/report/finding_text.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

std::string filesText(std::span<const FileSize> files)
{
    return fmt::format("{} in {}", bytesText(bytesOf(files)), countText(std::ssize(files), "file"));
}

std::string formText(const ConvertPlan& plan)
{
    const ShardedModel& target = *plan.target;
    const std::string_view container = plan.options.container == Container::Ckpt ? ".ckpt" : "safetensors";
    switch (outputFormOf(target)) {
    case OutputForm::Ranks:
        return fmt::format("{}{}, as {}, with the strategy", countText(target.devices(), "rank folder"),
                           target.degrees ? " for " + target.degrees->text() : "", container);
    case OutputForm::Unified:
        return plan.options.container == Container::Ckpt ? "one .ckpt file of whole tensors"
                                                         : "a unified folder of whole tensors";
    case OutputForm::HuggingFace:
        break;
    }
    return plan.companions.hasTokenizer ? "a Hugging Face folder, with the tokenizer" : "a Hugging Face folder";
}

bool mayBeSlices(const CheckResult& result)
{
    return std::ranges::count(result.findings, "shape-unconfirmed", &Finding::code) > 0;
}

} // namespace

Facts convertSummary(const ConvertPlan& plan)
{
    const std::optional<OutputPart>& part = plan.options.part;
    Facts facts{.title = "Conversion", .aside = part ? fmt::format("part {}/{}", part->number, part->count) : ""};
    facts.value("Output", formText(plan));
    if (plan.writes.empty())
        return facts;
    facts.value("Reads", filesText(plan.reads)).value("Writes", filesText(plan.writes));
    facts.value("Tensors",
                numberText(plan.tensors)
                    + (plan.options.dtype ? fmt::format(", with the weights as {}", plan.options.dtype->name) : ""));
    facts.value("Left out", plan.leftOut.empty()
                                ? "nothing"
                                : fmt::format("{}: {}",
                                              plan.source->checkpoint->otherEntries.empty()
                                                  ? countText(std::ssize(plan.leftOut), "tensor")
                                                  : countText(std::ssize(plan.leftOut), "entry", "entries"),
                                              someOf(plan.leftOut)));
    return facts;
}

void addResult(Facts& facts, const CheckResult& result)
{
    constexpr std::size_t most = 20;
    if (!result.findings.empty())
        facts.heading(problemCount(result.findings).empty() ? "Notes" : problemCount(result.findings));
    for (const Finding& finding : std::span(result.findings).first(std::min(most, result.findings.size()))) {
        if (finding.severity == Severity::Error)
            facts.warning(findingText(finding, false));
        else
            facts.paragraph(findingText(finding, false));
        if (!finding.parameters.empty())
            facts.code(someOf(finding.parameters));
        if (!finding.remedy.empty())
            facts.paragraph(finding.remedy);
    }
    if (result.findings.size() > most)
        facts.paragraph(fmt::format("The command line lists {} more.", result.findings.size() - most));
    if (!result.notChecked.empty())
        facts.heading("Not checked");
    for (const std::string& sentence : result.notChecked)
        facts.paragraph(sentence);
}

std::string convertVerdict(const ConvertPlan& plan, const ConvertOutcome& outcome)
{
    if (!outcome.written)
        return "Nothing was written.";
    if (plan.writes.empty())
        return fmt::format("This part has no files, because the output has only {}.",
                           countText(std::ssize(plan.output.weightFiles), "weight file"));
    const char* verdict = plan.options.dtype ? "Every value was read back, and equals the rounded source."
                                             : "Every value was read back, and equals the source bit for bit.";
    return fmt::format("Wrote {} to {} in {:.1f} s. {}{}", filesText(plan.writes), plan.options.folder.string(),
                       outcome.seconds, outcome.verified ? verdict : "The values are NOT verified.",
                       mayBeSlices(outcome.result) ? " But the source may hold only one rank's slices." : "");
}

std::string verifyVerdict(const Verification& done)
{
    const std::string verdict =
        hasErrors(done.result.findings)
            ? fmt::format("The conversion is NOT verified. No difference was found in {}.",
                          countText(done.tensors, "tensor"))
            : fmt::format("{} equal, bit for bit{}.", countText(done.tensors, "tensor is", "tensors are"),
                          mayBeSlices(done.result) ? ", but they may be only one rank's slices" : "");
    const Index close = std::ranges::count_if(done.differences, &ValueDistance::isTolerated);
    const std::string tolerated =
        close > 0 ? fmt::format(" {} within the tolerance.", countText(close, "tensor differs", "tensors differ")) : "";
    return fmt::format("{}{} Read {}.", verdict, tolerated, bytesText(done.bytes));
}

Table differenceTable(const Verification& done)
{
    std::vector<ValueDistance> differences = done.differences;
    std::ranges::stable_sort(differences, std::greater(), &ValueDistance::largest);
    std::vector<std::vector<std::string>> rows;
    rows.reserve(differences.size());
    for (const ValueDistance& each : differences)
        rows.push_back({each.name, numberText(each.differing) + " of " + numberText(each.elements),
                        fmt::format("{:.3g}", each.largest), each.isTolerated ? "yes" : "no"});
    return tableOf({"Tensor", "Elements that differ", "Largest difference", "Tolerated"}, std::move(rows));
}

} // namespace shardscope
