#pragma once

#include "app/command.h"
#include "core/base/finding.h"
#include "core/base/json.h"
#include "core/base/progress.h"

#include <utility>

namespace shardscope {

inline const Option jsonOption{"--json", "", "Print one JSON object and nothing else"};

// Output throws InputError when it cannot be written. Lines and cells are made printable, so names can go in as they
// are.

void printLine(std::string_view line = {});
/// Left-aligned columns, two spaces apart.
void printTable(const std::vector<std::vector<std::string>>& rows);
void printJson(const Json& object);
/// For answers too large to build as one Json value: the caller writes the pieces.
void printRaw(std::string_view bytes);
/// All of an object that has members, but for its closing brace, so that lists can follow.
void beginJson(const Json& object);
/// One more member of a begun object. `print` writes an element.
template <typename Items, typename Print>
void printJsonList(std::string_view key, const Items& items, const Print& print)
{
    printRaw(',' + jsonText(key) + ":[");
    const char* comma = "";
    for (const auto& item : items) {
        printRaw(std::exchange(comma, ","));
        print(item);
    }
    printRaw("]");
}
/// Ends a begun object, and the answer, with the key "findings".
void endJson(const std::vector<Finding>& findings);
void flushOutput();

/// To standard error.
void printMessage(std::string_view line);

/// The lines of a finding: severity, file, message and code, then its parameters and remedy.
std::vector<std::string> findingLines(const Finding& finding);
/// To standard error.
void reportFindings(const std::vector<Finding>& findings);
ExitStatus statusOf(const std::vector<Finding>& findings);

/// Exact up to 2^64 - 1, and a floating-point number beyond.
Json totalJson(Total total);

/// Shows long work on standard error, if that is a terminal.
Progress terminalProgress();

} // namespace shardscope
