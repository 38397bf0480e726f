#pragma once

#include "app/options.h"
#include "core/base/finding.h"
#include "core/base/json_writer.h"
#include "core/base/progress.h"
#include "core/report/facts.h"
#include "core/report/table.h"

namespace shardscope {

// Output throws InputError when it cannot be written. Control characters are escaped, so names can go in as they are.

void printLine(std::string_view line = {});
/// Left-aligned columns, two spaces apart.
void printColumns(const std::vector<std::vector<std::string>>& rows);
/// Prints an empty line, the title if there is one, and the first rows. An empty table prints nothing.
void printTable(const Table& table, std::string_view title = {}, Index mostRows = 400);
void printFacts(const Facts& facts);
void flushOutput();

/// Begins the one JSON object that a command prints.
JsonWriter& beginAnswer();
/// Ends the answer.
void endAnswer();
/// Ends the answer with the key "findings".
void endAnswer(const std::vector<Finding>& findings);
/// Ends the answer with this finding, whether or not it was begun. The output is still one object.
void failAnswer(const Finding& finding);

/// To standard error.
void printMessage(std::string_view line);
/// The lines of a finding: severity, file, message and code, then its parameters and remedy.
std::vector<std::string> findingLines(const Finding& finding);
/// To standard error.
void reportFindings(const std::vector<Finding>& findings);
/// Whether reportFindings() or endAnswer() was given an error. The exit status is then never 0.
bool errorWasReported();
/// Warns of each option that the command had no use for.
void warnOfUnread(const Arguments& arguments);
ExitStatus statusOf(const std::vector<Finding>& findings);

/// Exact up to 2^64 - 1, and a floating-point number beyond.
Json totalJson(Total total);

template <typename Value>
Json orNull(const std::optional<Value>& value)
{
    return value ? Json(*value) : Json();
}

/// Shows long work on standard error: as text on a terminal, or as lines of JSON if SHARDSCOPE_PROGRESS is "json".
Progress terminalProgress();

} // namespace shardscope
