#include "core/model/sharded_model.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/checkpoint/checkpoint.h"
#include "core/model/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace shardscope {

const StageLayout* Parameter::inStage(Index stage) const
{
    const StageLayout* found = std::ranges::lower_bound(stages, stage, {}, &StageLayout::stage);
    return found != stages.end() && found->stage == stage ? found : nullptr;
}

bool Parameter::isValid() const
{
    return std::ranges::all_of(stages, [](const StageLayout& entry) { return entry.layout != nullptr; });
}

std::string Parameter::stagesText() const
{
    std::vector<Index> numbers(stages.size());
    std::ranges::transform(stages, numbers.begin(), &StageLayout::stage);
    return ranksText(numbers);
}

std::vector<std::string> Parameter::allNotes() const
{
    std::vector<std::string> all = notes;
    if (mayBeFlattened)
        all.emplace_back("The tensor map may be flattened: a JSON strategy writes one dimension with several axes as "
                         "several dimensions. Give the weights or the true shape to find out.");
    return all;
}

const Parameter* ShardedModel::find(std::string_view name) const
{
    // Most callers ask for names in their order, so the place after the last answer often saves the search.
    thread_local std::size_t last = 0;
    if (last + 1 < parameters.size() && parameters[last + 1].name == name)
        return &parameters[++last];
    const auto found = std::ranges::lower_bound(parameters, name, naturalLess, &Parameter::name);
    if (found == parameters.end() || found->name != name)
        return nullptr;
    last = found - parameters.begin();
    return &*found;
}

const Parameter* ShardedModel::weightOf(const Parameter& parameter) const
{
    const std::string_view name = weightNameOf(parameter);
    const Parameter* weight = find(name);
    // PyTorch's optimizer names a weight without the key under which the model is saved.
    if (!weight && parameter.role != Role::Weight && provenance.listsSlices())
        weight = find("model." + std::string(name));
    return weight;
}

std::shared_ptr<const ShardedModel> sourceFor(const std::shared_ptr<const ShardedModel>& source,
                                              const ShardedModel& target)
{
    return source->translated && target.architecture ? source->translated : source;
}

void requireTensors(const ShardedModel& model)
{
    if (model.parameters.empty())
        throw fileError(model.path, "strategy-empty", "lists no tensors, so there is nothing to convert",
                        "Use the file that strategy_ckpt_save_file names.");
}

const Parameter& requireParameter(const ShardedModel& model, std::string_view name)
{
    if (const Parameter* parameter = model.find(name))
        return *parameter;
    const std::vector<std::string> near = nearMatches(model, name);
    throw fileError(model.path, "parameter-unknown", fmt::format("has no tensor named \"{}\"", name),
                    near.empty() ? "Run \"shardscope info\" to list the names."
                                 : fmt::format("Did you mean {}?", fmt::join(near, ", or ")));
}

const Layout& requireLayout(const Parameter& parameter, const StageLayout& entry)
{
    if (entry.layout)
        return *entry.layout;
    Finding finding = *entry.error;
    finding.parameters = {parameter.name};
    throw InputError(std::move(finding));
}

std::vector<std::string> notesOn(const ShardedModel& model, const Parameter& parameter)
{
    constexpr std::size_t mostListed = 32;
    std::vector<std::string> notes = parameter.allNotes();
    if (!model.provenance.listsSlices())
        return notes;
    notes.push_back(model.provenance.note);
    if (model.provenance.knowsDevices() || !model.checkpoint || !model.checkpoint->holds(parameter.name))
        return notes;
    const std::vector<StoredSlice> slices = model.checkpoint->listedSlices(parameter.name);
    for (const StoredSlice& slice : slices | std::views::take(mostListed))
        notes.push_back(fmt::format("{} is in {}.", regionText(slice.region),
                                    slice.file ? slice.file->filename().string() : "no readable file"));
    if (slices.size() > mostListed)
        notes.push_back(
            fmt::format("\"shardscope slices --json\" lists all {} slices.", numberText(std::ssize(slices))));
    return notes;
}

const StageList& wholeStages(Index tensorRank)
{
    static const std::vector<StageList> entries = [] {
        std::vector<StageList> all;
        for (Index rank = 0; rank <= limits::tensorRank; ++rank) {
            auto written = std::make_shared<const MindSporeLayout>(MindSporeLayout::flat({1}, Shape(rank, -1)));
            all.push_back(
                {StageLayout{.layout = std::make_shared<const Layout>(resolve(*written)), .written = written}});
        }
        return all;
    }();
    return entries[tensorRank];
}

const std::shared_ptr<const Layout>& wholeLayout(Index tensorRank)
{
    return wholeStages(tensorRank).front().layout;
}

Parameter wholeTensor(const Parameter& source)
{
    const StageLayout& entry = source.stages.front();
    return {.name = source.name,
            .tensor = source.tensor,
            .stages =
                entry.layout ? wholeStages(entry.layout->tensorRank()) : StageList{StageLayout{.error = entry.error}},
            .role = source.role,
            .typeConfigured = source.typeConfigured};
}

} // namespace shardscope
