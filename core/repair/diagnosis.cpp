#include "core/repair/diagnosis.h"

#include "core/base/text.h"
#include "core/formats/strategy_file.h"
#include "core/layout/digits.h"
#include "core/model/measure.h"
#include "core/model/names.h"
#include "core/repair/editing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace shardscope {
namespace {

constexpr auto entryFaults = std::to_array<std::string_view>(
    {"entry-unreadable", "json-wrong-type", "json-missing-key", "mesh-invalid", "map-out-of-range", "map-axis-repeated",
     "map-length-mismatch", "size-indivisible", "opt-shard-invalid", "field-invalid", "manual-split-invalid",
     "device-count-mixed", "slice-shape-wrong", "samples-contradict-layout", "state-differs"});

std::string dimensionText(std::size_t dim, Index tensorRank)
{
    if (tensorRank == 2)
        return dim == 0 ? "the rows" : "the columns";
    return tensorRank == 1 ? "it" : fmt::format("dimension {}", dim);
}

/// "Cut the rows by dp and tp, and shard 2 ways in the optimizer"
std::string cutsText(const Layout& layout)
{
    const Layout tiles = layout.tiles();
    std::vector<std::string> cuts;
    for (std::size_t dim = 0; dim < tiles.dims().size(); ++dim) {
        std::vector<std::string> axes;
        for (const Cut& cut : tiles.dims()[dim])
            axes.push_back(tiles.mesh().nameOf(cut.axis));
        if (!axes.empty())
            cuts.push_back(fmt::format("{} by {}", dimensionText(dim, tiles.tensorRank()), fmt::join(axes, ", then ")));
    }
    std::string title = cuts.empty() ? "Keep it whole" : fmt::format("Cut {}", fmt::join(cuts, ", and "));
    if (layout.optimizerShards() > 1)
        title += fmt::format(", with {} optimizer shards", layout.optimizerShards());
    return title;
}

void addSizes(Fix& fix, std::optional<DType> dtype)
{
    if (!fix.shape) {
        fix.detail = fix.layout.sliceCount() == 1
                         ? "Every device holds all of it."
                         : fmt::format("Each device holds 1/{} of it.", fix.layout.sliceCount());
        return;
    }
    const Region held = Sharding(fix.layout, *fix.shape).regionAt(0);
    const Total bytes = Total{elementsIn(held)} * dtype.value_or(usualType()).bytes;
    fix.bytesPerDevice = static_cast<double>(bytes);
    fix.detail =
        fmt::format("Each device holds {}: {}{}.", listText(shapeOf(held)), bytesText(bytes), dtype ? "" : " in f32");
}

std::optional<LeftOver> leftOverOf(const MindSporeLayout& written, const Shape& shape)
{
    try {
        const Layout layout = resolve(written);
        for (std::size_t dim = 0; dim < shape.size() && std::ssize(shape) == layout.tensorRank(); ++dim) {
            if (!layout.listedLength(dim) && shape[dim] > 0 && shape[dim] % layout.grain(dim) != 0)
                return LeftOver{dim, layout.grain(dim), shape[dim]};
        }
    } catch (const InputError&) { // NOLINT(bugprone-empty-catch): the entry has another fault
    }
    return std::nullopt;
}

std::set<Index> axesOf(const MindSporeLayout& written)
{
    std::set<Index> axes{-1};
    for (const Shape& ofDim : written.tensorMap)
        axes.insert(ofDim.begin(), ofDim.end());
    return axes;
}

/// The entry of a valid tensor, with a flattened map regrouped. Gradients count as their strategy lists them.
const MindSporeLayout& statedBy(const Parameter& parameter)
{
    const StageLayout& entry = parameter.stages.front();
    return parameter.storage == Storage::Unsharded ? *entry.written : *entry.spelling();
}

bool lieAlike(const MindSporeLayout& left, const MindSporeLayout& right)
{
    return left == right
           || (left.tensorMap.size() == right.tensorMap.size() && sameOwners(resolve(left), resolve(right)));
}

bool isFaultOfEntry(const Finding& finding, const ShardedModel& model)
{
    // If the job saved all its tensors whole, the strategy is not to blame.
    const auto isSavedCut = [](const Parameter& parameter) {
        return parameter.storage == Storage::Slices && parameter.stages.front().layout->sliceCount() > 1;
    };
    if (finding.code == "weights-whole")
        return std::ranges::any_of(model.parameters, isSavedCut);
    return !finding.allowed && std::ranges::count(entryFaults, finding.code) > 0;
}

} // namespace

Diagnoser::Diagnoser(const ShardedModel& model, const std::vector<Finding>& findings)
    : m_model(model)
{
    if (!canBeEdited(model))
        return;
    for (const Finding& finding : findings) {
        if (!isFaultOfEntry(finding, model))
            continue;
        for (const std::string& name : finding.parameters) {
            const Parameter* parameter = model.find(name);
            const Finding*& known = m_faults[parameter];
            // That the state differs says less than any fault of its own.
            if (!known || known->code == "state-differs")
                known = &finding;
        }
    }
    m_faults.erase(nullptr);
    std::map<const MindSporeLayout*, Index> uses;
    for (const Parameter& parameter : model.parameters) {
        if (const auto invalid = std::ranges::find(parameter.stages, nullptr, &StageLayout::layout);
            invalid != parameter.stages.end())
            m_faults[&parameter] = invalid->error.get();
        else if (parameter.stages.front().written)
            ++uses[parameter.stages.front().written.get()];
    }
    for (const auto& [written, count] : uses)
        m_spellings[*written] += count;
    if (m_faults.empty())
        return;
    for (const Parameter& parameter : model.parameters) {
        const Parameter* weight = statePrefixOf(parameter.name).empty() ? nullptr : model.weightOf(parameter);
        if (weight)
            m_states[weight].push_back(&parameter);
    }
}

std::vector<const Parameter*> Diagnoser::faulty() const
{
    const auto parameters = std::views::keys(m_faults);
    return {parameters.begin(), parameters.end()};
}

std::vector<const Parameter*> Diagnoser::relativesOf(const Parameter& parameter) const
{
    const auto states = m_states.find(m_model.weightOf(parameter));
    if (states == m_states.end())
        return {};
    std::vector<const Parameter*> relatives{states->first};
    relatives.insert(relatives.end(), states->second.begin(), states->second.end());
    // State under an unknown prefix may have a shape of its own.
    if (std::erase(relatives, &parameter) == 0)
        relatives.clear();
    return relatives;
}

std::optional<Shape> Diagnoser::trueShapeOf(const Parameter& parameter) const
{
    const std::optional<Architecture>& architecture = m_model.architecture;
    if (architecture && !architecture->recognised) {
        const std::string_view name = std::string_view(parameter.name).substr(statePrefixOf(parameter.name).size());
        if (const std::optional<Weight> weight = architecture->find(name); weight && architecture->shapeOf(*weight))
            return architecture->shapeOf(*weight);
    }
    // Without a recorded shape, the tensor's shape was worked out from its tiles and its faulty entry.
    const StageLayout& entry = parameter.stages.front();
    if (!entry.listed || entry.listed->shape)
        return parameter.tensor.shape;
    return std::nullopt;
}

Constraints Diagnoser::constraintsOn(const Parameter& parameter) const
{
    const StageLayout& entry = parameter.stages.front();
    Constraints constraints{.own = entry.spelling(),
                            .devices = m_model.stages.devicesEach,
                            .shape = trueShapeOf(parameter),
                            .stored = storedTilesOf(m_model, parameter)};
    const std::vector<const Parameter*> relatives = relativesOf(parameter);
    const auto valid = std::ranges::find_if(relatives, &Parameter::isValid);
    if (!constraints.shape && valid != relatives.end())
        constraints.shape = trueShapeOf(**valid);
    if (constraints.shape)
        constraints.tensorRank = std::ssize(*constraints.shape);
    else if (!constraints.stored.tiles.empty())
        constraints.tensorRank = std::ssize(constraints.stored.tiles.front().shape);
    else if (constraints.own)
        constraints.tensorRank = std::ssize(constraints.own->tensorMap);
    else if (valid != relatives.end())
        constraints.tensorRank = std::ssize(statedBy(**valid).tensorMap);
    else
        constraints.tensorRank = limits::tensorRank + 1;
    return constraints;
}

Fix Diagnoser::fixOf(const Parameter& parameter, const Constraints& constraints, const MindSporeLayout& written) const
{
    Fix fix{.tensor = parameter.name,
            .edit = editOf(parameter, written),
            .layout = resolve(written, meshIn(m_model, written.devMatrix)),
            .shape = constraints.shape};
    // An entry that could not be read has lost its shape too.
    if (!constraints.own
        || (parameter.stages.front().listed && parameter.stages.front().listed->shape
            && parameter.stages.front().listed->shape != constraints.shape))
        fix.edit->shape = constraints.shape;
    if (!fix.shape && !constraints.stored.tiles.empty())
        fix.shape = constraints.stored.shapeUnder(fix.layout);
    fix.title = cutsText(fix.layout);
    addSizes(fix, parameter.tensor.dtype);
    return fix;
}

void Diagnoser::mendState(Diagnosis& diagnosis, const Constraints& constraints) const
{
    const Parameter& state = *m_model.find(diagnosis.parameter.name);
    const Parameter& weight = *m_model.weightOf(state);
    diagnosis.weight = weight;
    if (!weight.inStage(state.stages.front().stage)) {
        diagnosis.advice =
            "No layout can move a tensor to another stage. Take all entries from one compile of the job.";
        return;
    }
    const Constraints ofWeight = constraintsOn(weight);
    Constraints likeWeight = constraints;
    if (ofWeight.shape) {
        likeWeight.shape = ofWeight.shape;
        likeWeight.tensorRank = ofWeight.tensorRank;
    }
    const std::vector<const Parameter*> relatives = relativesOf(state);
    const auto backsWeight = [&](const Parameter* other) {
        return other != &weight && other->isValid() && lieAlike(statedBy(*other), statedBy(weight));
    };
    // What the user has set decides. Other state that agrees with the weight does so too.
    const bool stateDecides = m_model.changes.contains(state.name) && !m_model.changes.contains(weight.name);
    const bool weightDecides =
        !stateDecides && (m_model.changes.contains(weight.name) || std::ranges::any_of(relatives, backsWeight));
    if (!stateDecides && likeWeight.admit(statedBy(weight))) {
        diagnosis.fixes.push_back(fixOf(state, likeWeight, statedBy(weight)));
        diagnosis.fixes.back().title = "Lay the state out like its weight";
    }
    if (!weightDecides && !lieAlike(statedBy(state), statedBy(weight)) && ofWeight.admit(statedBy(state))) {
        diagnosis.fixes.push_back(fixOf(weight, ofWeight, statedBy(state)));
        diagnosis.fixes.back().title = "Lay the weight out like this state";
    }
    diagnosis.determined = diagnosis.fixes.size() == 1;
}

bool Diagnoser::followRelatives(Diagnosis& diagnosis, const Constraints& constraints, const Replacements& found) const
{
    const Parameter& parameter = *m_model.find(diagnosis.parameter.name);
    bool settles = true;
    for (const Parameter* relative : relativesOf(parameter)) {
        const std::optional<Replacement> replacement =
            relative->isValid() ? constraints.admit(statedBy(*relative)) : std::nullopt;
        if (!replacement)
            continue;
        const bool wasSet = m_model.changes.contains(relative->name);
        const auto isKnown = [&](const Fix& fix) { return sameOwners(fix.layout, replacement->layout); };
        if (wasSet)
            diagnosis.fixes.clear();
        else if (std::ranges::any_of(diagnosis.fixes, isKnown))
            continue;
        diagnosis.fixes.push_back(fixOf(parameter, constraints, replacement->written));
        diagnosis.fixes.back().title += relative->role == Role::Weight ? ", like its weight" : ", like its state";
        if (wasSet)
            return true;
        // Without weights, a relative counts only if it agrees with what the entry states validly.
        settles = settles && (!constraints.stored.tiles.empty() || !found.changesTooMuch(*replacement));
    }
    return settles && diagnosis.fixes.size() == 1;
}

void Diagnoser::mendEntry(Diagnosis& diagnosis, const Constraints& constraints) const
{
    const Parameter& parameter = *m_model.find(diagnosis.parameter.name);
    std::vector<Shape> meshes;
    if (constraints.own && Constraints{.devices = constraints.devices}.admit({.devMatrix = constraints.own->devMatrix}))
        meshes.push_back(constraints.own->devMatrix);
    constexpr std::size_t mostMeshes = 4;
    for (const auto& [written, count] : m_spellings) {
        if (meshes.size() < mostMeshes && std::ranges::count(meshes, written.devMatrix) == 0)
            meshes.push_back(written.devMatrix);
    }
    Replacements found = findReplacements(constraints, meshes);
    diagnosis.determined = followRelatives(diagnosis, constraints, found);
    if (diagnosis.determined)
        return;

    // An axis that does not divide one dimension may divide another.
    const auto movesTheCut = [&](const Replacement& replacement) {
        return diagnosis.leftOver && constraints.stored.tiles.empty()
               && replacement.written.devMatrix == constraints.own->devMatrix
               && replacement.written.optShardSize == constraints.own->optShardSize
               && axesOf(replacement.written) == axesOf(*constraints.own);
    };
    std::vector<Replacement> offered;
    std::ranges::copy_if(found.all, std::back_inserter(offered), [&](const Replacement& replacement) {
        const auto isKnown = [&](const Fix& fix) { return sameOwners(fix.layout, replacement.layout); };
        return (movesTheCut(replacement) || !found.changesTooMuch(replacement))
               && std::ranges::none_of(diagnosis.fixes, isKnown);
    });
    std::ranges::stable_sort(offered, std::greater(), [&](const Replacement& replacement) {
        return std::tuple(movesTheCut(replacement), -std::popcount(replacement.changed),
                          replacement.layout.sliceCount());
    });
    for (const Replacement& replacement : offered)
        diagnosis.fixes.push_back(fixOf(parameter, constraints, replacement.written));
    if (diagnosis.leftOver && constraints.stored.tiles.empty())
        offerPadding(diagnosis);
    diagnosis.determined = diagnosis.fixes.size() == 1 && diagnosis.fixes.front().edit && found.complete;
    if (diagnosis.fixes.empty())
        offerOtherShape(diagnosis, constraints);
}

void Diagnoser::offerOtherShape(Diagnosis& diagnosis, Constraints constraints) const
{
    const Parameter& parameter = *m_model.find(diagnosis.parameter.name);
    const StageLayout& entry = parameter.stages.front();
    // A shape from the configuration is not the strategy's to change.
    if (!constraints.own || constraints.stored.tiles.empty() || !entry.listed
        || entry.listed->shape != constraints.shape)
        return;
    constraints.shape.reset();
    constraints.tensorRank = std::ssize(constraints.stored.tiles.front().shape);
    if (!constraints.admit(*constraints.own))
        return;
    Fix& fix = diagnosis.fixes.emplace_back(fixOf(parameter, constraints, *constraints.own));
    fix.edit->shape = fix.shape;
    fix.title = "Correct the shape to " + listText(*fix.shape);
    diagnosis.determined = std::ranges::any_of(
        relativesOf(parameter), [&](const Parameter* relative) { return trueShapeOf(*relative) == fix.shape; });
}

void Diagnoser::offerPadding(Diagnosis& diagnosis) const
{
    const MindSporeLayout& own = *diagnosis.parameter.stages.front().written;
    Fix fix{.tensor = diagnosis.parameter.name,
            .layout = resolve(own, meshIn(m_model, own.devMatrix)),
            .shape = diagnosis.shape};
    for (std::size_t dim = 0; dim < fix.shape->size(); ++dim)
        (*fix.shape)[dim] = checkedProduct(ceilDiv((*fix.shape)[dim], fix.layout.grain(dim)), fix.layout.grain(dim));
    const std::size_t dim = diagnosis.leftOver->dim;
    fix.title = fmt::format("Pad {} to {}", dimensionText(dim, fix.layout.tensorRank()), numberText((*fix.shape)[dim]));
    addSizes(fix, diagnosis.parameter.tensor.dtype);
    fix.detail += " This changes the model, not the strategy. Set that size in the job, and compile again.";
    diagnosis.fixes.push_back(std::move(fix));
}

std::optional<Diagnosis> Diagnoser::diagnose(const Parameter& parameter) const
{
    const auto fault = m_faults.find(&parameter);
    if (fault == m_faults.end())
        return std::nullopt;
    const Constraints constraints = constraintsOn(parameter);
    Diagnosis diagnosis{
        .parameter = parameter, .fault = *fault->second, .shape = constraints.shape, .stored = constraints.stored};
    diagnosis.fault.parameters = {parameter.name};
    if (diagnosis.fault.code == "size-indivisible" && constraints.own && constraints.shape)
        diagnosis.leftOver = leftOverOf(*constraints.own, *constraints.shape);
    const Parameter* weight = m_model.weightOf(parameter);
    if (diagnosis.fault.code != "state-differs")
        mendEntry(diagnosis, constraints);
    else if (weight && weight->isValid() && parameter.isValid())
        mendState(diagnosis, constraints);
    if (!diagnosis.advice.empty())
        return diagnosis;

    const bool hasWeights = !constraints.stored.tiles.empty();
    if (diagnosis.fixes.empty())
        diagnosis.advice = hasWeights ? "No layout fits these weight files. They may be from another job, or from "
                                        "several. Use the strategy that their job wrote."
                                      : "Nothing shows what this entry should be. Compile the job again.";
    else if (diagnosis.determined)
        diagnosis.advice = hasWeights ? "Only this fix agrees with the weight files and the rest of the strategy."
                                      : "Only this fix agrees with the rest of the strategy.";
    else if (hasWeights)
        diagnosis.advice = "The weight files do not decide. Choose what the job really used: a wrong choice mixes up "
                           "the values, and no check can show that.";
    else
        diagnosis.advice = "A strategy only describes weights, and does not move them. If the job has saved any, "
                           "attach them, so that only fixes that fit their files are offered.";
    return diagnosis;
}

} // namespace shardscope
