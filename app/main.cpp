#include "app/command.h"
#include "app/console.h"

#include <CLI/CLI.hpp>

#include <cstdio>

namespace shardscope {
namespace {

void declareOptions(CLI::App& parser, const Command& command)
{
    for (const Option& option : command.options) {
        if (option.name.starts_with('-') && option.value.empty())
            parser.add_flag(option.name)->description(option.help);
        else
            parser.add_option(option.name)->description(option.help)->type_name(option.value);
    }
}

Arguments argumentsOf(const CLI::App& parser)
{
    std::map<std::string, std::string> values;
    for (const CLI::Option* option : parser.get_options()) {
        if (!option->empty())
            values[option->get_name()] = option->results().front();
    }
    return Arguments(std::move(values));
}

ExitStatus reportUsage(std::string_view reason, const std::string& command)
{
    printMessage("shardscope: " + std::string(reason));
    printMessage("Try: shardscope " + (command.empty() ? "" : command + " ") + "--help");
    return WrongUsage;
}

ExitStatus reportFailure(const Finding& finding, const Arguments& arguments)
{
    reportFindings({finding});
    if (arguments.has(jsonOption.name) && std::ferror(stdout) == 0)
        std::puts(jsonText({{"findings", findingsJson({finding})}}).c_str());
    return InputHasErrors;
}

ExitStatus run(const Command& command, const Arguments& arguments)
{
    try {
        const ExitStatus status = command.run(arguments);
        flushOutput();
        return status;
    } catch (const UsageError& error) {
        return reportUsage(error.what(), command.name);
    } catch (const std::exception& error) {
        return reportFailure(findingOf(error), arguments);
    }
}

int dispatch(int argc, char** argv)
{
    CLI::App root("Shardscope shows how tensors are sharded over devices. Without a subcommand it opens the window.",
                  "shardscope");
    root.set_version_flag("--version", "Shardscope " SHARDSCOPE_VERSION);
    root.require_subcommand(0, 1);
    for (const auto& [name, command] : commands())
        declareOptions(name.empty() ? root : *root.add_subcommand(name, command.summary), command);

    const auto chosen = [&] {
        return root.get_subcommands().empty() ? "" : root.get_subcommands().front()->get_name();
    };
    try {
        root.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return root.exit(request);
    } catch (const CLI::ParseError& error) {
        return reportUsage(error.what(), chosen());
    }
    const std::string name = chosen();
    return run(commands().at(name), argumentsOf(name.empty() ? root : *root.get_subcommand(name)));
}

} // namespace
} // namespace shardscope

int main(int argc, char** argv)
{
    return shardscope::dispatch(argc, argv);
}
