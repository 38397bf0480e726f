#include "core/graph/xla/program_reader.h"

#include "core/base/text.h"
#include "core/graph/xla/waste.h"
#include "core/notation/notation.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

namespace shardscope::xla {
namespace {

constexpr int farthestName = 6;

struct RunCount {
    Index count = 0;
    bool known = true;
    bool inBranch = false;
};

/// Runs `read`, and adds the instruction's line and name to an error.
template <typename Read>
auto atInstruction(const Instruction& instruction, const Read& read)
{
    try {
        return read();
    } catch (const InputError& error) {
        throw InputError("program-invalid",
                         fmt::format("line {}, {:.80}: {}", instruction.line, instruction.name, error.finding.message),
                         "Save the text of compiled.as_text() whole, and do not edit it.");
    }
}

/// Only a TPU's layouts have tiles, and only a GPU's instructions are scheduled on streams.
std::string backendOf(std::string_view text)
{
    if (text.find(":T(") != std::string_view::npos)
        return "TPU";
    return containsAny(text, {"\"operation_queue_id\"", "scheduling_name=", "-start(", "\"__cublas"}) ? "GPU" : "CPU";
}

/// The libraries of the vendors compute on one device.
bool isLocalKernel(std::string_view target)
{
    constexpr std::array prefixes{"__onednn", "__cublas", "__cudnn", "__cub$",
                                  "lapack_",  "cusolver", "TopK",    "Allocate"};
    return std::ranges::any_of(prefixes, [&](const char* prefix) { return target.starts_with(prefix); });
}

Index bytesOfAll(const std::vector<ArrayType>& arrays)
{
    Total sum = 0;
    for (const ArrayType& array : arrays)
        sum += array.bytes;
    if (sum > Index{1} << 60)
        throw InputError("program-invalid", "the arrays have more than 2^60 bytes");
    return static_cast<Index>(sum);
}

std::vector<std::string> textsOfAll(const std::vector<ArrayType>& arrays)
{
    std::vector<std::string> texts(arrays.size());
    std::ranges::transform(arrays, texts.begin(), &ArrayType::text);
    return texts;
}

class ProgramReader {
public:
    ProgramReader(const Module& module, const Progress& progress)
        : m_module(module)
        , m_progress(progress)
        , m_program{.name = std::string(module.header().name),
                    .backend = backendOf(module.text()),
                    .devices = module.devices()}
    {
    }

    Program read(const Propagated* propagated)
    {
        readArguments();
        countRuns();
        visit(m_module.entry());
        findWaste(m_program, m_instructions, m_progress);
        for (Collective& collective : m_progress.over("Finding the layouts", m_program.collectives)) {
            const Instruction& instruction = *m_instructions[&collective - m_program.collectives.data()];
            atInstruction(instruction, [&] { addLayouts(collective, instruction, propagated); });
        }
        return std::move(m_program);
    }

private:
    void readArguments()
    {
        for (const auto& [number, parameter] : m_module.entry().parameters) {
            m_progress.step("Reading the arguments", m_program.arguments.size(), 0, 0);
            std::optional<Tensor> tensor =
                atInstruction(*parameter, [&, at = parameter] { return tensorOf(*at, m_program.devices, true); });
            if (!tensor)
                continue;
            if (tensor->name.empty())
                tensor->name = fmt::format("argument {}", number);
            m_arguments[parameter] = m_program.arguments.size();
            m_program.arguments.push_back(std::move(*tensor));
        }
    }

    void countRuns()
    {
        m_runs[&m_module.entry()].count = 1;
        for (const Computation& computation : std::views::reverse(m_module.computations())) {
            for (const Instruction* caller : computation.callers)
                addRuns(computation, *caller);
        }
    }

    void addRuns(const Computation& callee, const Instruction& caller)
    {
        const RunCount outer = m_runs[caller.computation];
        const std::optional<Index> trips = caller.opcode == "while" ? tripCountOf(caller) : 1;
        // A loop tests its condition once more than it runs its body.
        const bool isTest = caller.opcode == "while" && caller.callees[1] == &callee;
        RunCount& runs = m_runs[&callee];
        const Total count = runs.count + outer.count * (Total{trips.value_or(1)} + (isTest && trips ? 1 : 0));
        runs.known = runs.known && outer.known && trips && count <= mostRuns;
        runs.count = count <= mostRuns ? static_cast<Index>(count) : 1;
        runs.inBranch = runs.inBranch || outer.inBranch || caller.opcode == "conditional";
    }

    void visit(const Computation& computation)
    {
        for (const Instruction* instruction : computation.instructions) {
            m_progress.step("Listing the collectives", ++m_visits, 0, 0);
            if (const std::optional<StepKind> kind = collectiveKind(instruction->operation()))
                atInstruction(*instruction, [&] { addCollective(*instruction, *kind); });
            else
                noteUnread(*instruction);
            for (const Computation* callee : instruction->callees) {
                if (m_visited.insert(callee).second)
                    visit(*callee);
            }
        }
    }

    void noteUnread(const Instruction& instruction)
    {
        constexpr std::array opcodes{"ragged-all-to-all", "collective-broadcast", "send", "recv"};
        const bool isKernel = instruction.operation() == "custom-call";
        const std::string_view what =
            isKernel ? insideBrackets(instruction.attribute("custom_call_target")) : instruction.operation();
        if (isKernel ? isLocalKernel(what) : std::ranges::count(opcodes, what) == 0)
            return;
        const auto [place, isNew] = m_unread.try_emplace(what, m_program.unread.size());
        if (isNew)
            m_program.unread.push_back({std::string(what), 0, isKernel && !what.starts_with("AsyncCollective")});
        ++m_program.unread[place->second].count;
    }

    std::shared_ptr<const Groups> groupsOf(const Instruction& instruction, StepKind kind)
    {
        const bool arePairs = kind == StepKind::Permute;
        std::string text(instruction.attribute(arePairs ? "source_target_pairs" : "replica_groups"));
        // The spelling with a mesh has a comma outside all brackets.
        if (const std::string_view ids = instruction.attribute("device_ids"); !ids.empty())
            text += fmt::format(", device_ids={}", ids);
        // Without this flag the groups list replicas, of which there is one. A channel then joins all its devices.
        if (!arePairs && kind != StepKind::AllToAll && instruction.attribute("use_global_device_ids") != "true") {
            const bool joinsAll = !instruction.attribute("channel_id").empty();
            if (!text.empty() && text != "{}" && text != "{{0}}")
                throw InputError("program-unsupported", "the groups list replicas, as in a program of pmap");
            text = joinsAll ? "{}" : fmt::format("[{0},1]<=[{0}]", m_program.devices);
        }
        std::shared_ptr<const Groups>& groups = m_groups[{text, arePairs}];
        if (!groups)
            groups = std::make_shared<const Groups>(text.empty() ? "{}" : text, arePairs, m_program.devices);
        return groups;
    }

    void addCollective(const Instruction& instruction, StepKind kind)
    {
        const Instruction* caller = instruction.computation->onlyCaller();
        const Instruction& outer = caller != nullptr && caller->opcode == "async-start" ? *caller : instruction;
        std::vector<ArrayType> operands;
        for (const Instruction* operand : instruction.operands)
            std::ranges::move(arraysOf(operand->type), std::back_inserter(operands));
        const std::vector<ArrayType> results = resultsOf(instruction);
        if (results.empty() || operands.empty())
            throw InputError("program-invalid", "the collective has no operand or no result");
        if (std::ssize(m_program.collectives) >= limits::entries)
            throw InputError("program-invalid", fmt::format("there are over {} collectives", limits::entries));
        const RunCount runs = m_runs[instruction.computation];
        Collective collective{.name = std::string(outer.name),
                              .line = outer.line,
                              .kind = kind,
                              .groups = groupsOf(instruction, kind),
                              .operands = textsOfAll(operands),
                              .results = textsOfAll(results),
                              .dtype = findDType(results[0].dtype),
                              .bytes = bytesOfAll(operands),
                              .resultBytes = bytesOfAll(results),
                              .runs = runs.count,
                              .runsKnown = runs.known,
                              .inBranch = runs.inBranch};
        const Instruction* named = instruction.metadata("op_name").empty() ? &outer : &instruction;
        for (int step = 0; step < farthestName && !named->operands.empty() && named->metadata("op_name").empty();
             ++step) {
            named = named->operands[0];
            collective.borrowsName = true;
        }
        collective.opName = named->metadata("op_name");
        collective.source = m_module.sourceOf(*named);
        m_program.collectives.push_back(std::move(collective));
        m_instructions.push_back(&instruction);
    }

    /// The change of the argument that the collective gathers.
    std::optional<Change> traceToArgument(Collective& collective, const Instruction& instruction) const
    {
        const std::optional<ArgumentUse> use = argumentBehind(*instruction.operands[0]);
        if (!use || !m_arguments.contains(use->parameter))
            return std::nullopt;
        Tensor tensor = m_program.arguments[m_arguments.at(use->parameter)];
        collective.argument = tensor.name;
        tensor.dtype = collective.dtype;
        if (use->oneLayer) {
            const Layout layout = tensor.sharding.layout();
            const Shape shape = tensor.sharding.shape();
            if (layout.parts(0) > 1)
                return std::nullopt;
            tensor.name = "One layer of " + tensor.name;
            tensor.sharding = Sharding({layout.mesh(), {layout.dims().begin() + 1, layout.dims().end()}},
                                       {shape.begin() + 1, shape.end()});
        }
        return changeOfGather(tensor, *collective.groups);
    }

    void addLayouts(Collective& collective, const Instruction& instruction, const Propagated* propagated)
    {
        const std::optional<ArrayType> block = arrayOf(instruction.operands[0]->type);
        const bool isSingle = instruction.operands.size() == 1 && block;
        if (propagated != nullptr)
            collective.operationTensors = propagated->tensorsOf(collective);
        std::optional<Change> own;
        if (isSingle && collective.kind == StepKind::AllGather)
            own = traceToArgument(collective, instruction);
        if (!collective.change && propagated != nullptr) {
            collective.change = propagated->reshardingOf(collective, collective.operationTensors);
            if (collective.change)
                collective.change->received = receivedForOperationOf(collective);
        }
        if (!own && isSingle)
            own = changeAmong(collective.operationTensors, collective, block->shape);
        // A gather that is sliced again ends in another layout than the gathered one.
        const bool isSliced = !collective.feeds.empty() || !collective.scattered.empty()
                              || std::ranges::any_of(collective.waste, [](const Waste& each) { return each.kept > 0; });
        if (!collective.change && own && !isSliced) {
            collective.change = own;
            collective.change->received = static_cast<Index>(std::min<Total>(collective.received(), Index{1} << 62));
        }
        if (collective.change)
            collective.change->least = leastOf(*collective.change);
    }

    Index receivedForOperationOf(const Collective& collective)
    {
        if (m_byOperation.empty()) {
            for (const Collective& each : m_program.collectives)
                m_byOperation[{each.opName, each.source}] += each.received();
        }
        return static_cast<Index>(
            std::min<Total>(m_byOperation.at({collective.opName, collective.source}), Index{1} << 62));
    }

    std::optional<Index> leastOf(const Change& change)
    {
        const Tensor& before = change.before;
        const auto [place, isNew] = m_least.try_emplace(
            fmt::format("{} {} {} {}", layoutText(before.sharding.layout()), layoutText(change.after),
                        fmt::join(before.sharding.shape(), ","), before.dtype.value_or(DType()).name));
        if (isNew)
            place->second = leastFor(change, m_progress);
        return place->second;
    }

    const Module& m_module;
    const Progress& m_progress;
    Program m_program;
    /// Parallel to the program's collectives.
    std::vector<const Instruction*> m_instructions;
    std::unordered_map<const Instruction*, std::size_t> m_arguments;
    std::unordered_map<const Computation*, RunCount> m_runs;
    std::set<const Computation*> m_visited;
    std::size_t m_visits = 0;
    std::map<std::string_view, std::size_t> m_unread;
    std::map<std::pair<std::string, bool>, std::shared_ptr<const Groups>> m_groups;
    std::map<std::pair<std::string, std::vector<std::string>>, Total> m_byOperation;
    std::map<std::string, std::optional<Index>> m_least;
};

} // namespace

Program readProgram(const Module& module, const Propagated* propagated, const Progress& progress)
{
    return ProgramReader(module, progress).read(propagated);
}

} // namespace shardscope::xla
