#pragma once

#include "core/base/sizes.h"

#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace shardscope {

enum ExitStatus { Fine = 0, InputHasErrors = 1, WrongUsage = 2 };

/// A command line that asks for something impossible, whatever the files hold.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Each option is a constant, so that a mistyped name fails to compile.
struct Option {
    /// "--rank" or "-o,--output". A positional argument is in capitals: "PATH".
    std::string name;
    /// What the value is called in the help. Empty for a flag and for a positional argument.
    std::string value;
    std::string help;
    bool repeats = false;

    /// "--output" for "-o,--output"
    std::string longName() const { return name.substr(name.find(',') + 1); }
};

/// What the user typed. It notes which values were read, so that no option is ignored silently.
class Arguments {
public:
    /// The values are by the options' long names.
    explicit Arguments(std::map<std::string, std::vector<std::string>> values);

    /// This reads a flag, but not a value.
    bool has(const Option& option) const;
    /// Every value of an option that repeats.
    std::vector<std::string> all(const Option& option) const;
    /// The value in lower case. Throws UsageError unless it is one of `choices`.
    std::optional<std::string> choice(const Option& option, const std::vector<std::string>& choices) const;
    std::optional<std::string> text(const Option& option) const;
    /// Throws UsageError if the option was not given.
    const std::string& required(const Option& option) const;
    /// Both throw UsageError unless the value is a number from 0 up.
    std::optional<Index> integer(const Option& option) const;
    std::optional<double> real(const Option& option) const;
    /// The options that were given but never read.
    std::vector<std::string> unread() const;

private:
    std::map<std::string, std::vector<std::string>> m_values;
    mutable std::set<std::string> m_read;
};

/// Throws UsageError for a --rank beyond the devices of `whose`, such as "the target".
void checkRank(std::optional<Rank> rank, Index devices, std::string_view whose);

/// `run` may throw UsageError or InputError, which are reported for it.
struct Command {
    /// Empty for what happens without a subcommand.
    std::string name;
    std::string summary;
    std::vector<Option> options;
    ExitStatus (*run)(const Arguments&) = nullptr;
};

/// Each command's file registers it, by initialising a constant with this.
bool registerCommand(Command command);
const std::map<std::string, Command>& commands();

} // namespace shardscope
