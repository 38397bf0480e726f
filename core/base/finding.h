#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace shardscope {

enum class Severity { Note, Warning, Error };

std::string_view nameOf(Severity severity);

/// Something the user should know about an input. Scripts match on `code`, so a released code keeps its meaning.
struct Finding {
    std::string code;
    Severity severity = Severity::Error;
    std::string file;
    std::vector<std::string> parameters;
    std::string message;
    std::string remedy;
    /// It is an error that the user lets pass, and so has the severity of a warning.
    bool allowed = false;
    /// The user tried to let it pass, and the message says that this is not possible.
    bool allowRefused = false;
    /// The remedy is a shell line with this machine's paths.
    bool remedyIsCommand = false;

    auto operator<=>(const Finding&) const = default;
};

/// Whether the manual lists this code.
bool isFindingCode(std::string_view code);

bool hasErrors(const std::vector<Finding>& findings);
/// Errors come first. Findings of equal severity keep their order.
void sortBySeverity(std::vector<Finding>& findings);

using CodeSet = std::set<std::string>;

/// Whether the work can go on after an error with this code. It cannot without the values, for example.
bool canBeAllowed(std::string_view code);
/// Turns the errors with these codes into warnings, as far as they can be allowed.
void allowErrors(std::vector<Finding>& findings, const CodeSet& codes);
CodeSet allowedCodesIn(const std::vector<Finding>& findings);

/// Input that cannot be used. A caller that knows the file or the entry catches this, adds the name, and rethrows.
class InputError : public std::runtime_error {
public:
    explicit InputError(Finding error);
    InputError(std::string code, std::string message, std::string remedy = {});

    Finding finding;
};

/// What to tell the user of any failure.
Finding findingOf(const std::exception& error);

} // namespace shardscope
