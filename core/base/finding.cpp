#include "core/base/finding.h"

#include <algorithm>
#include <array>
#include <utility>

namespace shardscope {

std::string_view nameOf(Severity severity)
{
    switch (severity) {
    case Severity::Note:
        return "note";
    case Severity::Warning:
        return "warning";
    case Severity::Error:
        break;
    }
    return "error";
}

bool isFindingCode(std::string_view code)
{
    constexpr auto codes = std::to_array<std::string_view>({
#include "finding_codes.inc"
    });
    return std::ranges::find(codes, code) != codes.end();
}

void sortBySeverity(std::vector<Finding>& findings)
{
    std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
}

bool hasErrors(const std::vector<Finding>& findings)
{
    return std::ranges::any_of(findings, [](const Finding& finding) { return finding.severity == Severity::Error; });
}

bool canBeAllowed(std::string_view code)
{
    constexpr auto codes = std::to_array<std::string_view>({
#include "allowable_codes.inc"
    });
    return std::ranges::find(codes, code) != codes.end();
}

void allowErrors(std::vector<Finding>& findings, const CodeSet& codes)
{
    constexpr std::string_view refusal = ". --allow cannot pass this error";
    for (Finding& finding : findings) {
        if (finding.severity != Severity::Error || !codes.contains(finding.code))
            continue;
        finding.allowed = canBeAllowed(finding.code);
        if (finding.allowed)
            finding.severity = Severity::Warning;
        else if (!std::exchange(finding.allowRefused, true))
            finding.message += refusal;
    }
}

CodeSet allowedCodesIn(const std::vector<Finding>& findings)
{
    CodeSet codes;
    for (const Finding& finding : findings) {
        if (finding.allowed)
            codes.insert(finding.code);
    }
    return codes;
}

InputError::InputError(Finding error)
    : std::runtime_error(error.message)
    , finding(std::move(error))
{
}

InputError::InputError(std::string code, std::string message, std::string remedy)
    : InputError(Finding{.code = std::move(code), .message = std::move(message), .remedy = std::move(remedy)})
{
}

Finding findingOf(const std::exception& error)
{
    if (const auto* refusal = dynamic_cast<const InputError*>(&error))
        return refusal->finding;
    if (dynamic_cast<const std::bad_alloc*>(&error))
        return {.code = "out-of-memory", .message = "there is not enough memory for this input"};
    return {.code = "internal-error", .message = error.what()};
}

} // namespace shardscope
