#include "core/report/finding_text.h"

#include "core/base/files.h"
#include "core/base/text.h"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

std::string withFullStop(std::string text)
{
    return text.ends_with('.') || text.ends_with('?') ? std::move(text) : text + '.';
}

} // namespace

std::string asSentence(std::string message)
{
    // A first word with digits or punctuation is a name, such as "dev_matrix", and keeps its case.
    const std::string_view word = std::string_view(message).substr(0, message.find(' '));
    const auto isLetter = [](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
    };
    if (!word.empty() && word.front() >= 'a' && std::ranges::all_of(word, isLetter))
        message.front() = static_cast<char>(message.front() - 'a' + 'A');
    return withFullStop(std::move(message));
}

std::string findingText(const Finding& finding, bool withRemedy)
{
    const std::string text = finding.file.empty() ? asSentence(finding.message)
                                                  : withFullStop(shortPath(finding.file) + ": " + finding.message);
    return withRemedy && !finding.remedy.empty() ? text + ' ' + finding.remedy : text;
}

std::string allowedText(const std::vector<Finding>& findings)
{
    const CodeSet codes = allowedCodesIn(findings);
    return codes.empty() ? "" : fmt::format("You allowed {}, so the result may be wrong.", fmt::join(codes, " and "));
}

std::string problemCount(const std::vector<Finding>& findings)
{
    std::string text;
    for (const Severity severity : {Severity::Error, Severity::Warning}) {
        if (const auto count = std::ranges::count(findings, severity, &Finding::severity))
            text += (text.empty() ? "" : ", ") + countText(count, nameOf(severity));
    }
    return text;
}

} // namespace shardscope
