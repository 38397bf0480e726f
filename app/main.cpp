#include "app/command.h"
#include "app/console.h"

#include <CLI/CLI.hpp>

#include <cstdio>

namespace shardscope {
namespace {

/// Only the desktop program has a command without a name, which opens the window.
bool hasWindow()
{
    return commands().contains("");
}

std::string programName()
{
    return hasWindow() ? "shardscope" : "shardscope-cli";
}

void declareOptions(CLI::App& parser, const Command& command)
{
    for (const Option& option : command.options) {
        if (option.name.starts_with('-') && option.value.empty())
            parser.add_flag(option.name)->description(option.help);
        else
            parser.add_option(option.name)
                ->description(option.help)
                ->type_name(option.value)
                ->multi_option_policy(option.repeats ? CLI::MultiOptionPolicy::TakeAll : CLI::MultiOptionPolicy::Throw);
    }
}

Arguments argumentsOf(const CLI::App& parser)
{
    std::map<std::string, std::vector<std::string>> values;
    for (const CLI::Option* option : parser.get_options()) {
        if (!option->empty())
            values[option->get_name()] = option->results();
    }
    return Arguments(std::move(values));
}

ExitStatus reportUsage(std::string_view reason, const std::string& command)
{
    printMessage(programName() + ": " + std::string(reason));
    printMessage("Try: " + programName() + " " + (command.empty() ? "" : command + " ") + "--help");
    return WrongUsage;
}

ExitStatus reportFailure(const Finding& finding, const Arguments& arguments)
{
    reportFindings({finding});
    if (arguments.has(jsonOption))
        failAnswer(finding);
    return InputHasErrors;
}

ExitStatus run(const Command& command, const Arguments& arguments)
{
    try {
        const ExitStatus status = command.run(arguments);
        flushOutput();
        warnOfUnread(arguments);
        return errorWasReported() ? InputHasErrors : status;
    } catch (const UsageError& error) {
        return reportUsage(error.what(), command.name);
    } catch (const std::exception& error) {
        return reportFailure(findingOf(error), arguments);
    }
}

int dispatch(int argc, char** argv)
{
    CLI::App root(std::string("Shardscope shows how tensors are sharded over devices. ")
                      + (hasWindow() ? "Without a subcommand it opens the window."
                                     : "The window, \"render\" and \"course\" are in the program shardscope."),
                  programName());
    root.set_version_flag("--version", "Shardscope " SHARDSCOPE_VERSION);
    root.require_subcommand(0, 1);
    for (const auto& [name, command] : commands())
        declareOptions(name.empty() ? root : *root.add_subcommand(name, command.summary), command);

    const auto chosen = [&] {
        return root.get_subcommands().empty() ? "" : root.get_subcommands().front()->get_name();
    };
    if (!hasWindow() && argc < 2)
        return reportUsage("give a subcommand, such as info or check", "");
    if (const std::string first = argc > 1 ? argv[1] : ""; !hasWindow() && (first == "render" || first == "course"))
        return reportUsage(
            first + " needs Qt, which this program does not use. Run \"shardscope " + first + "\" instead", "");
    try {
        root.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return root.exit(request);
    } catch (const CLI::ParseError& error) {
        return reportUsage(error.what(), chosen());
    }
    const std::string name = chosen();
    if (const std::vector<std::string> early = argumentsOf(root).unread(); !name.empty() && !early.empty())
        return reportUsage(early.front() + " must come after the subcommand " + name, name);
    return run(commands().at(name), argumentsOf(name.empty() ? root : *root.get_subcommand(name)));
}

} // namespace
} // namespace shardscope

int main(int argc, char** argv)
{
    return shardscope::dispatch(argc, argv);
}
