#include "core/graph/xla/waste.h"

#include <algorithm>

namespace shardscope::xla {
namespace {

/// Smaller tensors cost too little to be worth a finding.
constexpr Index smallestWaste = Index{1} << 20;
constexpr std::size_t longestGatherRow = 7;

class WasteSearch {
public:
    WasteSearch(Program& program, const std::vector<const Instruction*>& instructions)
        : m_program(program)
        , m_instructions(instructions)
    {
    }

    void run(const Progress& progress)
    {
        // A gather runs after those that feed it, so they are known by then.
        for (Collective& collective : progress.over("Looking for waste", m_program.collectives)) {
            const std::size_t index = &collective - m_program.collectives.data();
            const std::vector<ArrayType> results = resultsOf(*m_instructions[index]);
            for (std::size_t part = 0; part < results.size() && collective.groups->size() > 1; ++part)
                judge(index, part, results[part]);
        }
    }

private:
    struct Feeder {
        std::size_t index = 0;
        std::size_t part = 0;
        Index bytes = 0;
        DimOrigins dims;
    };

    void judge(std::size_t index, std::size_t part, const ArrayType& result)
    {
        Collective& collective = m_program.collectives[index];
        const Instruction& instruction = *m_instructions[index];
        const auto operand = static_cast<Index>(part);
        const bool gathers = collective.kind == StepKind::AllGather;
        // psum_scatter cannot replace a maximum or a minimum.
        const bool sums = collective.kind == StepKind::AllReduce && !instruction.callees.empty()
                          && instruction.callees[0]->root->opcode == "add";
        const Uses uses = gathers || sums ? usesOf(instruction, part) : Uses();
        if (gathers && !uses.hasOthers && uses.slices.empty() && uses.gathers.size() == 1)
            m_feeders[{uses.gathers[0].by, uses.gathers[0].operand}] = {index, part, result.bytes,
                                                                        uses.gathers[0].dims};

        const std::optional<double> kept = uses.kept();
        // The CPU makes no reduce-scatter by itself, so only a sum that the user wrote is at fault there.
        const bool couldScatter = instruction.isStart() || collective.origin().primitive.starts_with("psum");
        if (kept && !gathers && !couldScatter)
            collective.scattered.push_back(operand);
        if (result.bytes < smallestWaste)
            return;
        if (kept && (gathers || couldScatter))
            collective.waste.push_back({gathers ? &gatherThenSlice : &sumThenSlice, operand, kept});
        if (kept && gathers)
            explainGathers({index, part, result.bytes, uses.slices[0].dims}, result, uses);
        if (part < instruction.operands.size() && repeats(instruction)
            && isSameInEveryIteration(*instruction.operands[part]))
            collective.waste.push_back({&sameEveryIteration, operand});
    }

    static bool repeats(const Instruction& instruction)
    {
        const Instruction* loop = loopAround(instruction);
        return loop != nullptr && tripCountOf(*loop).value_or(2) > 1;
    }

    void explainGathers(const Feeder& last, const ArrayType& whole, const Uses& uses)
    {
        std::vector<Feeder> row{last};
        while (row.size() < longestGatherRow && m_feeders.contains({m_instructions[row.back().index], row.back().part}))
            row.push_back(m_feeders.at({m_instructions[row.back().index], row.back().part}));
        std::vector<GatherLink> links;
        Index received = 0;
        for (const Feeder& each : row) {
            Collective& gather = m_program.collectives[each.index];
            const std::vector<Index> dimensions = m_instructions[each.index]->integers("dimensions");
            links.push_back({gather.groups.get(), dimensions.empty() ? 0 : dimensions[0], each.dims});
            received += each.bytes - each.bytes / gather.groups->size();
            if (each.index != last.index)
                gather.feeds = m_program.collectives[last.index].name;
        }
        std::optional<Change> change = uses.slices.size() == 1
                                           ? changeThroughWhole(links, whole, *uses.slices[0].by, m_program.devices)
                                           : std::nullopt;
        if (!change)
            return;
        change->received = received;
        for (const Feeder& each : row)
            m_program.collectives[each.index].change = change;
    }

    Program& m_program;
    const std::vector<const Instruction*>& m_instructions;
    /// By a gather and the number of its operand, the gather whose result goes only there.
    std::map<std::pair<const Instruction*, std::size_t>, Feeder> m_feeders;
};

} // namespace

void findWaste(Program& program, const std::vector<const Instruction*>& instructions, const Progress& progress)
{
    WasteSearch(program, instructions).run(progress);
}

} // namespace shardscope::xla
