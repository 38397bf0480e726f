#include "core/report/rank_report.h"

#include "core/base/text.h"
#include "core/notation/notation.h"
#include "core/report/finding_text.h"

#include "core/model/held_units.h"
#include "core/plan/dependencies.h"
#include "core/plan/sentences.h"
#include "core/plan/terms.h"
#include "core/report/model_text.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// `group` includes the rank itself.
std::string othersText(const std::vector<Rank>& group)
{
    return group.size() <= 1 ? "none" : namedRanks(group);
}

void addSpelling(Facts& facts, const MindSporeLayout& written)
{
    facts.code("dev_matrix  " + listText(written.devMatrix)).code("tensor_map  " + written.tensorMapText());
    if (written.optShardSize != 0)
        facts.code(fmt::format("opt shard   step {}, size {}", written.optShardStep, written.optShardSize));
    if (written.field != 0)
        facts.code(fmt::format("field       {}", written.field));
    if (!written.splitRows.empty())
        facts.code("split rows  " + listText(written.splitRows));
}

void addSlice(Facts& facts, const PlacedTensor& tensor, Position position)
{
    const Sharding& sharding = *tensor.sharding;
    const std::span<const Bands> bands = tensor.bands;
    Amounts amounts = tensor.amounts;
    const Layout& layout = sharding.layout();
    const Region region = sharding.regionAt(position);
    amounts.tensorElements = sharding.elements();
    facts.aside = coordinatesText(sharding.mesh(), position);
    for (const std::string& sentence :
         {heldUnitsText(bands, sharding, sharding.mesh().rankAt(position)), rowOrderText(bands)}) {
        if (!sentence.empty())
            facts.paragraph(sentence);
    }
    facts.value("Holds", sliceText(region, sharding.shape(), amounts.shapeKnown));
    if (amounts.shapeKnown)
        facts.value("Local shape", tensorTypeText({amounts.dtype, shapeOf(region), tensor.names}) + " · "
                                       + amounts.text(elementsIn(region)));
    else
        facts.value("Share", amounts.text(elementsIn(region)));
    std::vector<Rank> replicas;
    for (const Layout& stage : alikeStages(tensor.layouts) > 1 ? tensor.layouts : std::span(&layout, 1))
        std::ranges::copy(stage.replicaGroup(position), std::back_inserter(replicas));
    facts.value("Replicas", othersText(replicas));
    if (const auto group = optimizerGroup(layout, position); !group.empty())
        facts.value("Optimizer group", othersText(group));
    facts.heading("Why");
    for (const std::string& paragraph : explainSlice(sharding, amounts.shapeKnown, position, tensor.names))
        facts.paragraph(paragraph);
    if (tensor.layouts.size() > 1)
        facts.paragraph(fmt::format("{} pipeline stages each hold the whole tensor.", tensor.layouts.size()));
}

/// MindSpore refuses a size that its axes do not divide.
bool dividesEvenly(const Sharding& sharding)
{
    for (std::size_t dim = 0; dim < sharding.shape().size(); ++dim) {
        if (sharding.shape()[dim] % sharding.layout().parts(dim) != 0)
            return false;
    }
    return true;
}

void addAbsence(Facts& facts, const PlacedTensor& tensor, Rank rank)
{
    facts.value("Holds", "nothing").heading("Why");
    if (tensor.stages.count > 1)
        facts.paragraph(fmt::format("Each stage has {}, so this rank is in stage {}.",
                                    countText(tensor.stages.devicesEach, "device"), tensor.stages.stageOf(rank)));
    for (const Layout& layout : tensor.layouts)
        facts.paragraph(fmt::format("The tensor is on {}.", namedRanks(layout.mesh().ranks())));
}

} // namespace

Facts sliceFacts(const PlacedTensor& tensor, Rank rank)
{
    const Sharding* sharding = tensor.sharding;
    const bool foreign = tensor.model && tensor.model->provenance.listsSlices();
    // Without a mesh no rank is known to hold anything. The notes list the slices.
    if (tensor.model && tensor.model->provenance.hasOnlySlices() && sharding && sharding->mesh().size() == 1) {
        Facts stored{"Stored slices"};
        for (const std::string& note : tensor.notes)
            stored.paragraph(note);
        return stored;
    }
    Facts facts{sharding ? fmt::format("Rank {}", rank) : "No layout"};
    if (tensor.error)
        facts.warning(findingText(*tensor.error));
    if (const auto position = sharding ? sharding->mesh().positionOf(rank) : std::nullopt)
        addSlice(facts, tensor, *position);
    else if (sharding)
        addAbsence(facts, tensor, rank);
    if (const auto spelled = tensor.written || !sharding || foreign || !dividesEvenly(*sharding)
                                 ? tensor.written
                                 : spellForMindSpore(sharding->layout()))
        addSpelling(facts.heading(tensor.written ? "As written in the file" : "In MindSpore's terms"), *spelled);
    if (const std::string origin = tensor.written && sharding && tensor.model ? axisNamesText(*tensor.model) : "";
        !origin.empty() && std::ranges::count(tensor.notes, origin) == 0)
        facts.paragraph(origin);
    if (!tensor.amounts.shapeKnown && sharding)
        facts.paragraph("The shape is unknown, so slices are shown as fractions. Type the shape into the Tensor field "
                        "to see real sizes.");
    for (const std::string& note : tensor.notes)
        facts.paragraph(note);
    return facts;
}

std::vector<Spelling> spellingsFor(const Layout& layout, const TensorType& tensor, bool foreign)
{
    std::vector<Spelling> spellings = spellingsOf(layout, tensor);
    std::erase_if(spellings, [&](const Spelling& spelling) {
        return foreign && (spelling.notation == "MindSpore" || spelling.notation == "Strategy file");
    });
    return spellings;
}

Facts planFacts(const Plan& plan, std::optional<DType> dtype, Rank rank, std::vector<Rank> needed,
                std::vector<Rank> enough)
{
    for (std::vector<Rank>* ranks : {&needed, &enough}) {
        for (Rank& source : *ranks)
            source += plan.sourceFirstRank;
    }
    const auto held = [&](const Sharding& sharding) {
        const auto region = sharding.regionOf(rank);
        if (!region)
            return std::string("nothing");
        const std::string terms =
            termsText(termsAt(plan.source.layout(), sharding.layout(), *sharding.mesh().positionOf(rank)));
        return sliceText(*region, sharding.shape(), plan.shapeKnown) + (terms.empty() ? "" : ", " + terms);
    };
    Facts facts{fmt::format("Target rank {}", plan.targetFirstRank + rank)};
    facts.value("Starts with", held(plan.source))
        .value(plan.verified() ? "Ends with" : "Should end with", held(plan.target));
    if (plan.target.mesh().positionOf(rank)) {
        Total received = 0;
        for (std::size_t step = 0; step < plan.steps.size(); ++step)
            received += receivedBy(plan, step, rank);
        facts.value("Receives", amountText(plan, dtype, received));
        facts.value(plan.planner == Planner::MindSpore ? "MindSpore reads" : "Reads",
                    needed.empty() ? "nothing" : namedRanks(needed));
        if (!enough.empty() && enough.size() < needed.size())
            facts.paragraph(enough.size() == 1 ? fmt::format("Only rank {}'s data is needed.", enough.front())
                                               : fmt::format("Only the data of {} is needed.", namedRanks(enough)));
    }
    for (const std::string& note : plan.notes)
        facts.paragraph(note);
    return facts;
}

Table stepTable(const Plan& plan, const Amounts& amounts)
{
    std::vector<std::vector<std::string>> rows;
    rows.reserve(plan.steps.size());
    for (const Step& step : plan.steps)
        rows.push_back({std::to_string(rows.size() + 1), std::string(nameOf(step.kind)), std::to_string(step.groupSize),
                        amounts.text(step.traffic.received), amounts.text(step.traffic.busiest),
                        amounts.text(step.traffic.block), step.text});
    return tableOf(
        {"step", "kind", "group size", "received by all", "received by the busiest", "largest block", "text"},
        std::move(rows));
}

} // namespace shardscope
