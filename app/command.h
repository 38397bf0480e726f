#pragma once

#include "core/base/sizes.h"

#include <map>
#include <optional>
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

/// What was typed, by the option's name: "--rank", "PATH".
class Arguments {
public:
    explicit Arguments(std::map<std::string, std::string> values);

    bool has(const std::string& name) const { return m_values.contains(name); }
    std::optional<std::string> text(const std::string& name) const;
    /// Throws UsageError if it was not given.
    const std::string& required(const std::string& name) const;
    /// Both throw UsageError unless it is a number from 0 up.
    std::optional<Index> integer(const std::string& name) const;
    std::optional<double> real(const std::string& name) const;

private:
    std::map<std::string, std::string> m_values;
};

/// Throws UsageError for a --rank beyond the devices of `whose`, such as "the target".
void checkRank(std::optional<Rank> rank, Index devices, std::string_view whose);

struct Option {
    /// "--rank", or in capitals for a positional argument. Arguments knows "-o,--output" as "--output".
    std::string name;
    /// What the value is called in the help; empty for a flag and for a positional argument.
    std::string value;
    std::string help;
};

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
