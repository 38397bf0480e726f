#include "app/console.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <unistd.h>
#include <utility>

namespace shardscope {
namespace {

bool progressShown = false;

void clearProgress()
{
    if (std::exchange(progressShown, false))
        std::fputs("\r\033[K", stderr);
}

void checkOutput()
{
    if (std::ferror(stdout) != 0)
        throw InputError("output-failed", "the output cannot be written: " + std::generic_category().message(errno));
}

/// The terminal's columns that the text fills. A Chinese character fills two, and an accent of its own fills none.
std::size_t columnsOf(std::string_view text)
{
    // fmt knows the wide characters, and shows that by how far it pads.
    const std::size_t padding = fmt::formatted_size("{:{}}", text, text.size() + 1) - text.size();
    std::size_t accents = 0;
    for (std::size_t at = 0; at < text.size(); ++at)
        accents += text.substr(at, 2) >= "\u0300" && text.substr(at, 2) <= "\u036f" ? 1 : 0;
    return text.size() + 1 - padding - accents;
}

void printRaw(std::string_view bytes)
{
    clearProgress();
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
    checkOutput();
}

JsonWriter answer(printRaw);
bool answerEnded = false;
bool errorReported = false;

} // namespace

void flushOutput()
{
    clearProgress();
    std::fflush(stdout);
    checkOutput();
}

void printLine(std::string_view line)
{
    printRaw(printable(line) + '\n');
}

void printColumns(const std::vector<std::vector<std::string>>& rows)
{
    std::vector<std::size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], columnsOf(printable(row[column])));
    }
    for (const auto& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string cell = printable(row[column]);
            line += cell + std::string(widths[column] - columnsOf(cell) + 2, ' ');
        }
        printLine(line.erase(line.find_last_not_of(' ') + 1));
    }
}

void printTable(const Table& table, std::string_view title, Index mostRows)
{
    if (table.count == 0)
        return;
    std::vector<std::vector<std::string>> rows{table.titles()};
    for (Index row = 0; row < std::min(table.count, mostRows); ++row)
        rows.push_back(table.cells(row));
    printLine();
    if (!title.empty()) {
        printLine(title);
        for (std::vector<std::string>& row : rows)
            row.front().insert(0, "  ");
    }
    printColumns(rows);
    if (table.count > mostRows)
        printLine(fmt::format("… and {} more. --json lists them all.", numberText(table.count - mostRows)));
}

void printFacts(const Facts& facts)
{
    printLine(facts.title + (facts.aside.empty() ? "" : " (" + facts.aside + ")"));
    std::vector<std::vector<std::string>> values;
    for (const auto& [kind, text, label] : facts.items) {
        if (kind == Facts::Kind::Value) {
            values.push_back({"  " + label, text});
            continue;
        }
        printColumns(std::exchange(values, {}));
        printLine(kind == Facts::Kind::Heading ? text : "  " + text);
    }
    printColumns(values);
}

JsonWriter& beginAnswer()
{
    return answer.beginObject();
}

void endAnswer()
{
    answerEnded = true;
    answer.end();
    printRaw("\n");
}

void endAnswer(const std::vector<Finding>& findings)
{
    errorReported = errorReported || hasErrors(findings);
    answer.list("findings", findings, findingJson);
    endAnswer();
}

void failAnswer(const Finding& finding)
{
    if (answerEnded || std::ferror(stdout) != 0)
        return;
    try {
        answer.recover();
        endAnswer({finding});
    } catch (const InputError& error) {
        reportFindings({error.finding});
    }
}

void printMessage(std::string_view line)
{
    clearProgress();
    std::fflush(stdout);
    std::fputs((printable(line) + '\n').c_str(), stderr);
}

std::vector<std::string> findingLines(const Finding& finding)
{
    const std::string file = finding.file.empty() ? "" : finding.file + ": ";
    std::vector lines{fmt::format("{}: {}{} [{}]", finding.allowed ? "allowed error" : nameOf(finding.severity), file,
                                  finding.message, finding.code)};
    if (!finding.parameters.empty())
        lines.push_back("  in " + someOf(finding.parameters));
    if (!finding.remedy.empty())
        lines.push_back("  " + finding.remedy);
    return lines;
}

bool errorWasReported()
{
    return errorReported;
}

void warnOfUnread(const Arguments& arguments)
{
    for (const std::string& name : arguments.unread())
        reportFindings({{.code = "option-unused",
                         .severity = Severity::Warning,
                         .message = name + " does not apply here, and had no effect"}});
}

void reportFindings(const std::vector<Finding>& findings)
{
    errorReported = errorReported || hasErrors(findings);
    for (const Finding& finding : findings)
        std::ranges::for_each(findingLines(finding), printMessage);
}

ExitStatus statusOf(const std::vector<Finding>& findings)
{
    return hasErrors(findings) ? InputHasErrors : Fine;
}

Json totalJson(Total total)
{
    if (total > std::numeric_limits<std::uint64_t>::max())
        return static_cast<double>(total);
    return static_cast<std::uint64_t>(total);
}

Progress terminalProgress()
{
    using Clock = std::chrono::steady_clock;
    using namespace std::chrono_literals;
    const char* asked = std::getenv("SHARDSCOPE_PROGRESS");
    const bool inJson = asked != nullptr && asked == std::string_view("json");
    if (!inJson && ::isatty(STDERR_FILENO) == 0)
        return {};
    return {.listener = [inJson, next = Clock::now() + 500ms](std::string_view what, double fraction) mutable {
        if (Clock::now() < next)
            return;
        next = Clock::now() + 100ms;
        if (inJson) {
            std::fputs((jsonText({{"fraction", fraction}, {"work", what}}) + '\n').c_str(), stderr);
            return;
        }
        progressShown = true;
        std::fputs(fmt::format("\r\033[K{:.60} {:.0f}%", printable(what), 100 * fraction).c_str(), stderr);
    }};
}

} // namespace shardscope
