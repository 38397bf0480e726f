#include "ui/pages/rank_facts.h"

#include "core/base/text.h"
#include "core/plan/mindspore/operators.h"
#include "ui/text.h"

namespace shardscope {
namespace {

QString ranksOrNone(const std::vector<Rank>& ranks)
{
    return ranks.size() <= 1 ? "none" : "ranks " + shown(ranksText(ranks));
}

QString shifted(std::vector<Rank> ranks, Rank first)
{
    for (Rank& rank : ranks)
        rank += first;
    return shown(ranksText(ranks));
}

QStringList spellingLines(const MindSporeLayout& written)
{
    QStringList lines{"dev_matrix  " + shown(listText(written.devMatrix)),
                      "tensor_map  " + shown(written.tensorMapText())};
    if (written.optShardSize != 0)
        lines << QString("opt shard   step %1, size %2").arg(written.optShardStep).arg(written.optShardSize);
    if (written.field != 0)
        lines << QString("field       %1").arg(written.field);
    if (!written.splitRows.empty())
        lines << "split rows  " + shown(listText(written.splitRows));
    return lines;
}

void addHolding(Facts& facts, const Sharding& sharding, Amounts amounts, Position position)
{
    const Layout& layout = sharding.layout();
    const Region region = sharding.regionAt(position);
    amounts.tensorElements = sharding.elements();
    facts.value("Holds", shown(holdingText(region, sharding.shape(), amounts.shapeKnown)));
    if (amounts.shapeKnown)
        facts.value("Local shape", shown(tensorTypeText({amounts.dtype, shapeOf(region)})) + " · "
                                       + shown(amounts.text(elementsIn(region))));
    else
        facts.value("Share", shown(amounts.text(elementsIn(region))));
    facts.value("Replicas", ranksOrNone(layout.replicaGroup(position)));
    if (const auto group = optimizerGroup(layout, position); !group.empty())
        facts.value("Optimizer group", ranksOrNone(group));
    facts.heading("Why");
    for (const std::string& paragraph : explainHolding(sharding, amounts.shapeKnown, position))
        facts.paragraph(shown(paragraph));
}

} // namespace

RankFacts holdingFacts(const Subject& subject, const Side& side, const LaidOutTensor* tensor, Rank rank)
{
    RankFacts result{.title = tensor != nullptr ? QString("Rank %1").arg(rank) : "No layout"};
    Facts& facts = result.facts;
    if (side.fault)
        facts.warning(sentenceOf(*side.fault));
    if (const auto holder = tensor != nullptr ? tensor->holder(rank) : std::nullopt) {
        result.aside = shown(coordinatesText(holder->tensor->owners().mesh(), holder->position));
        addHolding(facts, holder->tensor->owners(), tensor->amounts(), holder->position);
    } else if (tensor != nullptr) {
        facts.value("Holds", "nothing").heading("Why");
        if (side.stages > 1)
            facts.paragraph(QString("Each stage has %1, so this rank is in stage %2.")
                                .arg(shown(countText(side.devicesPerStage, "device")))
                                .arg(rank / side.devicesPerStage));
        for (const Layout& layout : side.layouts)
            facts.paragraph(QString("The tensor is on ranks %1.").arg(shown(ranksText(layout.mesh().ranks()))));
    }

    const auto spelled =
        side.written || tensor == nullptr ? side.written : spellForMindSpore(tensor->around(rank).owners().layout());
    if (spelled)
        facts.heading(side.written ? "As written in the file" : "In MindSpore's terms").code(spellingLines(*spelled));
    if (side.written && tensor != nullptr)
        facts.paragraph("Files name no axes; ax0, the rightmost, is the tensor map's 0.");
    if (!subject.tensor.shape && tensor != nullptr)
        facts.paragraph(
            "The shape is unknown, so pieces are shown as fractions. Type it into the Tensor field for real sizes.");
    for (const std::string& note : subject.notes)
        facts.paragraph(shown(note));
    return result;
}

RankFacts planFacts(const DrawnPlan& drawn, const RankTrace& trace)
{
    const Plan& plan = drawn.plan();
    RankFacts result{.title = "Rank " + drawn.rankName(trace.rank)};
    if (const auto position = drawn.mesh().positionOf(trace.rank))
        result.aside = shown(coordinatesText(drawn.mesh(), *position));
    const auto holding = [&](const Sharding& sharding) {
        const auto region = sharding.regionOf(trace.rank);
        return region ? shown(holdingText(*region, sharding.shape(), plan.shapeKnown)) : "nothing";
    };
    Facts& facts = result.facts;
    if (plan.fault)
        facts.warning("Not verified. " + sentenceOf(*plan.fault));
    facts.value("Starts with", holding(plan.source)).value("Ends with", holding(plan.target));
    if (plan.target.mesh().positionOf(trace.rank)) {
        facts.value(plan.planner == Planner::MindSpore ? "MindSpore reads ranks" : "Reads ranks",
                    shifted(trace.needed, plan.sourceFirstRank));
        if (trace.enough.size() < trace.needed.size())
            facts.value("Enough would be", shifted(trace.enough, plan.sourceFirstRank));
    }
    for (const std::string& note : plan.notes)
        facts.paragraph(shown(note));
    return result;
}

QStringList operatorLines(const Plan& plan, Rank rank)
{
    if (plan.planner != Planner::MindSpore || !plan.shapeKnown)
        return {};
    QStringList lines;
    for (const Operator& op : OperatorLists(plan).of(rank))
        lines << shown(op.name) + ' ' + shown(listText(op.arguments));
    return lines;
}

} // namespace shardscope
