#include "core/graph/graph_source.h"

#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/layout_list.h"
#include "core/graph/dumps/dump_import.h"
#include "core/graph/graph_file.h"
#include "core/graph/xla/program_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace shardscope {
namespace {

namespace fs = std::filesystem;

enum class Pass { Begin, End, Validate, Other };

bool hasDumpSuffix(const Path& path)
{
    return lowerCase(path.extension().string()) == ".ir";
}

Pass passOfName(const Path& path)
{
    const std::string name = lowerCase(path.filename().string());
    const auto has = [&](std::string_view part) { return hasDumpSuffix(path) && name.find(part) != std::string::npos; };
    if (has("step_parallel_begin"))
        return Pass::Begin;
    if (has("step_parallel_end"))
        return Pass::End;
    return has("validate") ? Pass::Validate : Pass::Other;
}

/// For a dump that was renamed.
Pass passOfContent(const IrDump& dump)
{
    if (dump.hasFullNames)
        return Pass::Validate;
    for (const IrSubgraph& subgraph : dump.subgraphs) {
        for (const IrNode& node : subgraph.nodes) {
            if (node.callee == "_VirtualDataset" && !node.attribute("in_strategy").empty())
                return Pass::End;
        }
    }
    return Pass::Begin;
}

/// The 114 of "step_parallel_begin_0114" and the 3 of "rank_3".
std::optional<Index> trailingNumber(const Path& path)
{
    const std::string name = path.stem().string();
    return irInteger(std::string_view(name).substr(name.rfind('_') + 1));
}

std::optional<Rank> rankOfFolder(const Path& folder)
{
    const std::optional<Index> number = trailingNumber(folder);
    const bool named = folder.filename().string().starts_with("rank_") && number >= 0 && number < limits::devices;
    return named ? number : std::nullopt;
}

/// By their trailing numbers.
std::vector<Path> entriesOf(const Path& folder)
{
    std::vector<Path> entries;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error))
        entries.push_back(entry->path());
    std::ranges::sort(entries, {}, [](const Path& path) { return std::pair(trailingNumber(path), path.filename()); });
    return entries;
}

bool holdsDumps(const Path& folder)
{
    return std::ranges::any_of(entriesOf(folder), hasDumpSuffix);
}

/// The folder itself, or else the rank's folder within it, or the first there is.
std::optional<Path> dumpFolderIn(const Path& folder, std::optional<Rank> rank)
{
    if (holdsDumps(folder))
        return folder;
    std::vector<Path> entries = entriesOf(folder);
    std::ranges::stable_partition(entries, [&](const Path& entry) { return rankOfFolder(entry) == rank; });
    const auto found =
        std::ranges::find_if(entries, [](const Path& entry) { return rankOfFolder(entry) && holdsDumps(entry); });
    return found == entries.end() ? std::nullopt : std::optional(*found);
}

using Compile = std::map<Pass, Path>;

/// One counter runs through all compiles of a process, so a dump belongs with those of earlier passes just before it.
std::vector<Compile> compilesIn(const Path& folder)
{
    std::vector<Compile> compiles;
    for (const Path& file : entriesOf(folder)) {
        const Pass pass = passOfName(file);
        if (pass == Pass::Other)
            continue;
        if (compiles.empty() || compiles.back().rbegin()->first >= pass)
            compiles.emplace_back();
        compiles.back()[pass] = file;
    }
    return compiles;
}

/// A process also compiles small graphs, such as initialisers. The model is the largest that was partitioned.
Compile largestCompile(GraphSource& source, const Path& folder)
{
    const std::vector<Compile> compiles = compilesIn(folder);
    if (compiles.empty())
        throw fileError(folder, "dump-missing", "has no step_parallel_begin or validate dump",
                        "Compile with MS_DEV_SAVE_GRAPHS=1 and MS_DEV_DUMP_IR_PASSES=step_parallel,validate.");
    const Compile& largest = *std::ranges::max_element(compiles, {}, [](const Compile& compile) {
        return std::pair(compile.contains(Pass::Begin), InputFile(compile.begin()->second).size());
    });
    if (compiles.size() > 1)
        source.findings.push_back(
            {.code = "several-compiles",
             .severity = Severity::Note,
             .file = folder.string(),
             .message = fmt::format("holds the dumps of {} compiles. Shardscope shows the largest compile, from {}",
                                    compiles.size(), largest.begin()->second.filename().string()),
             .remedy = "To see another compile, open one of its dump files."});
    return largest;
}

/// The least count that every given strategy's device matrix divides.
Index devicesOfStrategies(const Graph& graph)
{
    Index least = 1;
    for (const GraphOperator& node : graph.operators) {
        const Rule* rule = findRule(node.type);
        if (!rule || !node.strategy)
            continue;
        Call call{.attributes = node.attributes};
        for (const TensorId input : node.inputs)
            call.shapes.push_back(graph.tensors[input].shape.value_or(Shape()));
        try {
            const Index needed = devicesNeeded(*rule, rule->bind(call), *node.strategy);
            if (needed <= limits::devices && std::lcm(least, needed) * std::ssize(graph.stages) <= limits::devices)
                least = std::lcm(least, needed);
        } catch (const InputError&) {
            continue; // the analysis reports it
        }
    }
    return least;
}

std::vector<const DumpedGroup*> groupsOf(const GraphSource& source)
{
    std::vector<const DumpedGroup*> groups;
    if (source.partitioning) {
        for (const Partitioning::Inserted& inserted : source.partitioning->collectives)
            groups.push_back(&inserted.group);
        for (const auto& [name, parameter] : source.partitioning->parameters) {
            if (parameter.mirror)
                groups.push_back(&*parameter.mirror);
        }
    }
    if (source.compiled) {
        for (const CompiledCollective& collective : *source.compiled)
            groups.push_back(&collective.group);
    }
    std::erase_if(groups, [](const DumpedGroup* group) { return !group->membersKnown(); });
    return groups;
}

/// Outside its folder a dump does not say whose it is, but its rank is in all of its groups.
Rank rankInAllGroups(const std::vector<const DumpedGroup*>& groups)
{
    if (!groups.empty()) {
        for (const Rank rank : groups[0]->ranks) {
            if (std::ranges::all_of(
                    groups, [&](const DumpedGroup* group) { return std::ranges::binary_search(group->ranks, rank); }))
                return rank;
        }
    }
    return 0;
}

void settleDevices(GraphSource& source, std::optional<Index> stageDevices, std::optional<Index> asked)
{
    const Index stages = std::ssize(source.graph.stages);
    std::optional<Index> stated = source.partitioning ? source.partitioning->devices : std::nullopt;
    if (source.partitioning && !stageDevices)
        stageDevices = source.partitioning->stageDevices;
    if (!stated && stageDevices)
        stated = checkedProduct(*stageDevices, stages);
    Rank highest = source.rank;
    for (const DumpedGroup* group : groupsOf(source)) {
        highest = std::max(highest, group->ranks.back());
        stated = group->world ? std::ssize(group->ranks) : stated;
    }
    Index least = devicesOfStrategies(source.graph);
    if (source.partitioning) {
        for (const Shape& cuts : source.partitioning->dataCuts)
            least = std::max(least, checkedProduct(cuts));
    }
    least = checkedProduct(least, stages);
    while (least <= highest)
        least *= 2;

    const Index devices = asked.value_or(stated.value_or(least));
    source.graph.stages = equalStages(devices, stages);
    source.devicesGuessed = !asked && !stated;
    if (source.devicesGuessed)
        source.findings.push_back(
            {.code = "devices-guessed",
             .severity = Severity::Warning,
             .message = fmt::format(
                 "the dumps do not state the number of devices. {} is a guess: the smallest number that fits",
                 numberText(devices)),
             .remedy =
                 "Pass the real number with --devices. A strategy can be valid for one number and not for another."});
    if (source.partitioning && (devices != stated.value_or(devices) || devices <= highest)) {
        source.findings.push_back({.code = "devices-differ",
                                   .severity = Severity::Note,
                                   .file = source.partitioning->path.string(),
                                   .message = fmt::format("was not compiled for this rank of {}, so it is not used",
                                                          countText(devices, "device"))});
        source.partitioning.reset();
    }
    source.rank = source.rank < devices ? source.rank : 0;
}

/// The dump gives the dataset's cuts, but not on which side its replicas lie. The side that explains more is taken.
void adoptPartitioning(GraphSource& source, const std::vector<std::optional<TensorId>>& data, const Progress& progress)
{
    Graph& graph = source.graph;
    const Partitioning& compiler = *source.partitioning;
    for (GraphTensor& tensor : graph.tensors) {
        if (const auto found = compiler.parameters.find(tensor.name); found != compiler.parameters.end())
            tensor.optimizerShards = found->second.optimizerShards;
    }
    graph.allToAll =
        std::ranges::count(compiler.collectives, primitiveName(StepKind::AllToAll), &Partitioning::Inserted::primitive)
        > 0;
    const auto cutData = [&](RepeatSide repeats) {
        for (std::size_t input = 0; input < std::min(data.size(), compiler.dataCuts.size()); ++input) {
            if (!data[input] || !graph.tensors[*data[input]].shape || checkedProduct(compiler.dataCuts[input]) == 1)
                continue;
            GraphTensor& tensor = graph.tensors[*data[input]];
            tensor.layout = cutByDimension(*tensor.shape, compiler.dataCuts[input], graph.stages[0], repeats).layout();
        }
        Redistributions redistributions(false);
        return differencesFrom(compiler, graph, analyse(graph, redistributions, progress), source.rank).size();
    };
    const std::size_t differences = cutData(RepeatSide::Left);
    if (differences > 0 && cutData(RepeatSide::Right) >= differences)
        cutData(RepeatSide::Left);
}

void reportUnreadableNodes(GraphSource& source, const IrDump& dump)
{
    for (const IrSubgraph& subgraph : dump.subgraphs) {
        for (const IrNode& node : subgraph.nodes) {
            if (!node.problem.empty())
                source.findings.push_back(dump.error(node.line, node.problem).finding);
        }
    }
}

void noteUnknownMembers(GraphSource& source, const IrDump& validate)
{
    const auto unknown = [](const CompiledCollective& each) {
        return !each.group.membersKnown() && !each.group.ranks.empty();
    };
    const auto first = std::ranges::find_if(*source.compiled, unknown);
    if (first != source.compiled->end())
        source.findings.push_back(
            {.code = "group-members-unknown",
             .severity = Severity::Note,
             .file = validate.path.string(),
             .message = fmt::format("the members of the groups of {} are unknown. Line {}, for example, lists {} for a "
                                    "group of {}, as a dry run does",
                                    countText(std::ranges::count_if(*source.compiled, unknown), "collective"),
                                    first->line, countText(std::ssize(first->group.ranks), "rank"), first->group.size),
             .remedy = "The sizes and the bytes are right. Only the dump of a real run lists the members."});
}

void readDumps(GraphSource& source, const GraphOptions& options, const Progress& progress)
{
    std::error_code ignored;
    const Path absolute = fs::weakly_canonical(source.path, ignored);
    Path folder = absolute.parent_path();
    std::map<Pass, IrDump> dumps;
    Compile compile;
    if (isFolder(source.path)) {
        const std::optional<Path> found = dumpFolderIn(source.path, options.rank);
        compile = largestCompile(source, found.value_or(source.path));
        folder = fs::weakly_canonical(*found, ignored);
    } else {
        IrDump dump = readIrDump(source.path, progress);
        const Pass named = passOfName(source.path);
        const Pass pass = named == Pass::Other ? passOfContent(dump) : named;
        dumps.emplace(pass, std::move(dump));
        for (const Compile& each : compilesIn(folder))
            compile = each.contains(pass) && each.at(pass).filename() == absolute.filename() ? each : compile;
    }
    for (const auto& [pass, file] : compile) {
        try {
            if (!dumps.contains(pass))
                dumps.emplace(pass, readIrDump(file, progress));
        } catch (const InputError& error) {
            if (dumps.empty())
                throw;
            source.findings.push_back(error.finding);
        }
    }
    for (const auto& [pass, dump] : dumps) {
        source.files.push_back(dump.path);
        reportUnreadableNodes(source, dump);
    }
    source.title = (isFolder(source.path) ? folder.parent_path().filename() / folder.filename()
                                          : folder.filename() / absolute.filename())
                       .string();
    if (!dumps.contains(Pass::Begin) && !dumps.contains(Pass::Validate))
        throw source.findings.empty() || !hasErrors(source.findings)
            ? fileError(source.files[0], "dump-missing",
                        "is a dump from after partitioning, so it no longer has the model as it was written",
                        "Keep the step_parallel_begin dump of the same compile beside it.")
            : InputError(source.findings.back());

    ImportedGraph imported =
        dumps.contains(Pass::Begin) ? importGraph(dumps.at(Pass::Begin), progress) : ImportedGraph();
    source.graph = std::move(imported.graph);
    std::ranges::move(imported.findings, std::back_inserter(source.findings));
    if (dumps.contains(Pass::Begin) && dumps.contains(Pass::End))
        source.partitioning = readPartitioning(dumps.at(Pass::End), imported.rootScope, source.findings);
    if (dumps.contains(Pass::Validate)) {
        source.compiled = readCompiledCollectives(dumps.at(Pass::Validate), source.graph, imported.rootScope);
        noteUnknownMembers(source, dumps.at(Pass::Validate));
    }
    if (dumps.contains(Pass::Begin) && !compile.contains(Pass::End))
        source.findings.push_back(
            {.code = "end-dump-missing",
             .severity = Severity::Note,
             .message =
                 "there is no step_parallel_end dump, which happens when the compiler rejects a strategy. So it is "
                 "unknown how the data is cut, and how the optimizer shards the weights"});
    source.rank = rankOfFolder(folder).value_or(rankInAllGroups(groupsOf(source)));
    settleDevices(source, imported.stageDevices, options.devices);
    if (source.partitioning)
        adoptPartitioning(source, imported.data, progress);
}

bool isDump(const Path& path)
{
    return isFolder(path) || hasDumpSuffix(path) || InputFile(path).read(0, 64).find("# IR entry") != std::string::npos;
}

GraphSource openXlaProgram(const Path& path, const GraphOptions& options, const Progress& progress)
{
    xla::OpenedProgram opened = xla::openProgram(path, options.mesh, progress);
    const Index devices = opened.program.devices;
    if (options.devices.value_or(devices) != devices)
        throw fileError(
            path, "devices-invalid",
            fmt::format("was compiled for {}, but --devices is {}", countText(devices, "device"), *options.devices),
            "Leave --devices out. For another number of devices, compile the function again.");
    return {.path = path,
            .title = opened.files[0].filename().string(),
            .files = std::move(opened.files),
            .graph = {.stages = {devices}},
            .rank = std::clamp<Rank>(options.rank.value_or(0), 0, devices - 1),
            .program = std::move(opened.program),
            .findings = std::move(opened.findings)};
}

} // namespace

bool isGraphPath(const Path& path)
{
    if (xla::isProgramPath(path))
        return true;
    if (isFolder(path))
        return dumpFolderIn(path, {}).has_value();
    try {
        if (isDump(path))
            return true;
        if (isLayoutList(path))
            return false;
        // Whichever list comes first begins within the head of the file. No strategy file has either key.
        const std::string head = InputFile(path).read(0, 4096);
        return head.find("\"tensors\"") != std::string::npos
               || (head.find("\"operators\"") != std::string::npos && head.find("\"op\"") != std::string::npos);
    } catch (const InputError&) {
        return false;
    }
}

std::optional<Path> dumpsOfRun(const Path& run)
{
    const bool isStrategy = !isFolder(run) || lowerCase(run.filename().string()).starts_with("strategy");
    const Path folder = (isStrategy ? run.parent_path() : run) / "ir";
    return dumpFolderIn(folder, {}) ? std::optional(folder) : std::nullopt;
}

GraphSource openGraph(const Path& path, const GraphOptions& options, const Progress& progress)
{
    if (xla::isProgramPath(path))
        return openXlaProgram(path, options, progress);
    if (const auto dumps = isFolder(path) && !isGraphPath(path) ? dumpsOfRun(path) : std::nullopt)
        return openGraph(*dumps, options, progress);
    GraphSource source{.path = path, .title = path.filename().string()};
    source.fromDumps = isDump(path);
    try {
        if (source.fromDumps) {
            readDumps(source, options, progress);
            return source;
        }
        if (kindOfFile(path) == FileKind::Empty)
            throw InputError("file-empty", "is empty", "The program that wrote it may have stopped. Write it again.");
        source.files = {path};
        source.graph = parseGraph(InputFile(path).readAll(limits::graphFileBytes), &source.findings, progress);
        if (options.devices && *options.devices != source.graph.devices())
            source.graph.stages = equalStages(*options.devices, std::ssize(source.graph.stages));
        return source;
    } catch (InputError& error) {
        if (error.finding.file.empty())
            error.finding.file = path.string();
        throw;
    }
}

Analysis analyse(const GraphSource& source, const Graph& graph, const Progress& progress)
{
    Analysis analysis = analyse(graph, progress);
    // MindSpore's rules, such as those for the number of devices, say nothing about XLA.
    if (source.program)
        analysis.findings = source.program->findings();
    const bool compiledAsIs = source.partitioning && graph == source.graph;
    for (Finding& finding : analysis.findings) {
        finding.file = (source.files.empty() ? source.path : source.files[0]).string();
        if (compiledAsIs && finding.severity == Severity::Error) {
            finding.code = "compiler-differs";
            finding.remedy = "The compiler accepted this strategy, so Shardscope's rule is too strict here.";
        }
    }
    if (compiledAsIs)
        std::ranges::move(differencesFrom(*source.partitioning, graph, analysis, source.rank),
                          std::back_inserter(analysis.findings));
    // A result that rests on a guess must not pass. Where there is another error, that one is the answer.
    const bool restsOnGuess = !source.partitioning && !graph.operators.empty() && graph.stages == source.graph.stages
                              && !hasErrors(analysis.findings);
    for (Finding finding : source.findings) {
        if (graph.devicesTyped && finding.code == "devices-guessed")
            continue;
        if (restsOnGuess && finding.code == "devices-guessed")
            finding.severity = Severity::Error;
        analysis.findings.push_back(std::move(finding));
    }
    return analysis;
}

} // namespace shardscope
