#include "core/frameworks/trainer_names.h"

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/checkpoint/renamed_checkpoint.h"
#include "core/family/trainer_naming.h"
#include "core/family/wrappers.h"
#include "core/frameworks/block_checkpoint.h"
#include "core/model/description.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace shardscope {
namespace {

using RowRuns = std::vector<std::pair<Range, Index>>;

/// Where a weight lies on a dimension that stacks `count` weights, such as layers or experts.
struct StackPlace {
    Index place = 0;
    Index count = 0;
};

/// The rows that a tensor with `rows` rows takes of one with `stored` rows. None if that has another number of rows
/// than the configuration calls for.
std::optional<RowRuns> runsOf(TakenRows taken, Index rows, Index stored, const Architecture& sizes)
{
    using enum TakenRows;
    const Index head = sizes[Setting::HeadSize];
    const Index groups = sizes[Setting::KvHeads];
    const Index queries = sizes[Setting::Heads] / groups * head;
    RowRuns runs;
    if (taken == All || taken == FirstOfTwo || taken == SecondOfTwo)
        return runs;
    if (taken == First)
        return stored >= rows ? std::optional(RowRuns{{{0, rows}, 0}}) : std::nullopt;
    if (taken == FirstHalf || taken == SecondHalf) {
        const Index begin = taken == FirstHalf ? 0 : rows;
        return stored == 2 * rows ? std::optional(RowRuns{{{begin, begin + rows}, 0}}) : std::nullopt;
    }
    if (stored != groups * (queries + 2 * head))
        return std::nullopt;
    const Index skipped = taken == Query ? 0 : queries + (taken == Value ? head : 0);
    for (Index group = 0; group < groups; ++group) {
        const Index begin = group * (queries + 2 * head) + skipped;
        runs.push_back({{begin, begin + rows / groups}, group * rows / groups});
    }
    return runs;
}

/// The same rows, with those of each head in Hugging Face's rotary order. None if they are no whole heads.
std::optional<RowRuns> unpairedRuns(const RowRuns& runs, Index rows, Index head)
{
    if (head % 2 != 0 || rows > limits::rangesPerRank)
        return std::nullopt;
    RowRuns unpaired;
    for (const auto& [stored, first] : runs) {
        if (stored.length() % head != 0)
            return std::nullopt;
        for (Index row = 0; row < stored.length(); ++row) {
            const Index from = stored.begin + row - row % head + row % (head / 2) * 2 + row % head / (head / 2);
            unpaired.push_back({{from, from + 1}, first + row});
        }
    }
    return unpaired;
}

std::string withNumber(std::string_view name, Index expert)
{
    std::string text(name);
    const std::size_t at = text.find("{}");
    return at == std::string::npos ? text : text.replace(at, 2, std::to_string(expert));
}

class Translation {
public:
    Translation(const BlockCheckpoint& checkpoint, const TrainerNaming& naming, Architecture sizes)
        : m_checkpoint(checkpoint)
        , m_naming(naming)
        , m_sizes(std::move(sizes))
    {
        m_sizes.settings.erase(Setting::PackedExperts);
        for (const std::string& name : checkpoint.names) {
            if (!isKnownState(name))
                m_stored.emplace(strippedName(unwrappedName(name), "model."), &name);
        }
        for (const Weight& weight : m_sizes.weights())
            add(weight);
        if (const auto head = std::ranges::find(m_sizes.rows(), Site::Head, &WeightRow::site);
            m_sizes[Setting::TiedHead] != 0 && head != m_sizes.rows().end())
            add({&*head});
        for (const auto& [name, tensor] : checkpoint.tensors) {
            const bool computed = std::ranges::any_of(
                naming.computed, [&, &own = name](std::string_view end) { return own.ends_with(end); });
            if (!m_used.contains(name) && !computed && !name.ends_with("_extra_state"))
                origins.try_emplace(name, RenamedCheckpoint::Origin{.name = name, .shape = tensor.shape});
        }
    }

    std::map<std::string, RenamedCheckpoint::Origin, std::less<>> origins;
    FindingList findings;

private:
    void add(const Weight& weight)
    {
        const std::string name = m_sizes.nameOf(weight);
        const std::string own =
            weight.layer < 0 ? name : name.substr(name.find('.', m_sizes.family->layerPrefix.size()) + 1);
        const auto row = std::ranges::find_if(m_naming.rows, [&](const NamingRow& each) {
            return std::ranges::any_of(
                each.names, [&](std::string_view listed) { return withNumber(listed, weight.expert) == own; });
        });
        if (row == m_naming.rows.end())
            return;
        const bool isPaired = std::ranges::count(row->pairsRotaryRows, m_sizes.family->modelType) > 0;
        for (const auto& [source, taken] : row->sources) {
            const std::string below = withNumber(source, weight.expert);
            std::vector<StackPlace> places;
            auto stored = m_stored.find(
                weight.layer < 0 ? below : fmt::format("{}{}.{}", m_naming.layerPrefix, weight.layer, below));
            if (stored == m_stored.end() && weight.layer >= 0) {
                stored = m_stored.find(fmt::format("{}{}", m_naming.layerPrefix, below));
                places.push_back({weight.layer, m_sizes[Setting::Layers]});
            }
            if (weight.row->split == Split::Experts && below == source)
                places.push_back({weight.expert, m_sizes[Setting::Experts]});
            if (taken == TakenRows::FirstOfTwo || taken == TakenRows::SecondOfTwo)
                places.push_back({taken == TakenRows::FirstOfTwo ? 0 : 1, 2});
            if (stored != m_stored.end())
                return addOrigin(weight, *stored->second, places, taken, isPaired);
        }
    }

    void addOrigin(const Weight& weight, const std::string& name, std::span<const StackPlace> places, TakenRows taken,
                   bool isPaired)
    {
        RenamedCheckpoint::Origin origin{.name = name};
        const Shape& stored = m_checkpoint.tensors.find(name)->second.shape;
        const Shape wanted = *m_sizes.shapeOf(weight);
        const std::size_t dims = places.size();
        bool fits = stored.size() == dims + wanted.size();
        for (std::size_t dim = 0; fits && dim < dims; ++dim) {
            fits = stored[dim] == places[dim].count;
            origin.stacked.push_back(places[dim].place);
        }
        std::optional<RowRuns> runs = fits ? runsOf(taken, wanted.front(), stored[dims], m_sizes) : std::nullopt;
        if (runs && runs->empty() && isPaired)
            runs = stored[dims] == wanted.front() ? std::optional(RowRuns{{{0, stored[dims]}, 0}}) : std::nullopt;
        if (runs && isPaired)
            runs = unpairedRuns(*runs, wanted.front(), m_sizes[Setting::HeadSize]);
        m_used.insert(origin.name);
        if (!runs)
            return findings.addAlike(
                {.code = "config-contradicts",
                 .file = m_checkpoint.path.string(),
                 .message = fmt::format("has the shape {}, from which the configuration's {}{} cannot be taken",
                                        listText(stored), m_sizes.nameOf(weight), listText(wanted)),
                 .remedy = "Check that the configuration is this model's."},
                origin.name);
        origin.rows = *runs;
        origin.shape.assign(stored.begin() + static_cast<std::ptrdiff_t>(dims), stored.end());
        origin.shape.front() = runs->empty() ? origin.shape.front() : wanted.front();
        origins.emplace(m_sizes.nameOf(weight), std::move(origin));
    }

    const BlockCheckpoint& m_checkpoint;
    const TrainerNaming& m_naming;
    Architecture m_sizes;
    /// The stored names, by what they are without wrappers.
    std::map<std::string, const std::string*> m_stored;
    std::set<std::string> m_used;
};

/// Megatron's arguments can show what the shapes cannot.
std::vector<Finding> argumentErrors(const std::map<std::string, Index, std::less<>>& arguments,
                                    const Configuration& configuration)
{
    const Architecture& sizes = *configuration.architecture;
    const auto argument = [&](std::string_view name) {
        return arguments.contains(name) ? std::optional(arguments.find(name)->second) : std::nullopt;
    };
    std::vector<Finding> errors;
    for (const char* name :
         {"rotary_interleaved", "layernorm_zero_centered_gamma", "apply_layernorm_1p", "squared_relu"}) {
        if (argument(name).value_or(0) != 0)
            errors.push_back({.code = "config-untranslatable",
                              .file = configuration.path().string(),
                              .message = fmt::format(
                                  "cannot express the job's {}, so transformers would compute something else", name),
                              .remedy = "Use the target merged, and Megatron's own converter."});
    }
    const Json rope = configuration.model.value("rope_parameters", Json());
    const Json theta =
        rope.is_object() ? rope.value("rope_theta", Json()) : configuration.model.value("rope_theta", Json());
    const std::optional<Index> groups =
        argument("group_query_attention") == 0 ? argument("num_attention_heads") : argument("num_query_groups");
    for (const auto& [name, own, configured] :
         {std::tuple("num_attention_heads", argument("num_attention_heads"), Json(sizes[Setting::Heads])),
          {"num_query_groups", groups, Json(sizes[Setting::KvHeads])},
          {"rotary_base", argument("rotary_base"), theta},
          {"moe_router_topk", sizes.hasExperts() ? argument("moe_router_topk") : std::nullopt,
           Json(sizes[Setting::ActiveExperts])}}) {
        if (own && configured.is_number() && configured != *own)
            errors.push_back(
                {.code = "config-contradicts",
                 .file = configuration.path().string(),
                 .message = fmt::format("gives {} where the job had {} {}", jsonText(configured), name, *own),
                 .remedy = "Check that the configuration is this model's."});
    }
    return errors;
}

/// Half as many heads of twice the size have the same shapes. Only a norm over one head shows its size.
std::string doubtAboutHeads(const Translation& translation, const TrainerNaming& naming, const Architecture& sizes)
{
    if (std::ranges::any_of(std::views::keys(translation.origins),
                            [](const std::string& name) { return name.ends_with(".q_norm.weight"); }))
        return {};
    return fmt::format("Whether the job had {}, as the configuration says. {}'s files do not give that number. If the "
                       "job had another, the attention weights get the wrong rows.",
                       countText(sizes[Setting::Heads], "attention head"), naming.title);
}

} // namespace

bool translateNames(ShardedModel& model, const std::shared_ptr<const Configuration>& configuration,
                    const std::map<std::string, Index, std::less<>>& arguments, const Progress& progress)
{
    const auto checkpoint = std::dynamic_pointer_cast<const BlockCheckpoint>(model.checkpoint);
    if (!configuration || !configuration->isComplete() || configuration->job)
        return false;
    const auto naming = std::ranges::find_if(trainerNamings(), [&](const TrainerNaming& each) {
        return std::ranges::count(each.families, configuration->modelType) > 0
               && std::ranges::any_of(checkpoint->names, [&](const std::string& name) {
                      return std::ranges::any_of(
                          each.marks, [&](std::string_view mark) { return name.find(mark) != std::string::npos; });
                  });
    });
    if (naming == trainerNamings().end())
        return false;
    Translation translation(*checkpoint, *naming, configuration->builtArchitecture().inForm(Form::HuggingFace));

    ShardedModel renamed{
        .path = model.path,
        .provenance = {LayoutSource::Unknown, model.provenance.format,
                       fmt::format("The tensors have {}'s names, and are shown with Hugging Face's.", naming->title)},
        .findings = translation.findings.take(),
        .tensorSource = model.tensorSource};
    if (!arguments.contains("num_attention_heads"))
        renamed.provenance.rowOrderDoubt = doubtAboutHeads(translation, *naming, *configuration->architecture);
    for (const auto& [name, origin] : translation.origins) {
        if (const Parameter* own = model.find(origin.name))
            renamed.parameters.push_back({.name = name,
                                          .tensor = {own->tensor.dtype, origin.shape},
                                          .stages = wholeStages(std::ssize(origin.shape)),
                                          .role = own->role,
                                          .storage = Storage::Slices});
    }
    sortByName(renamed.parameters, progress);
    renamed.checkpoint = std::make_shared<const RenamedCheckpoint>(checkpoint, std::move(translation.origins));
    describeModel(renamed, configuration, false, progress);
    const std::vector<Finding> ofFiles = model.findings;
    std::ranges::copy(renamed.findings, std::back_inserter(model.findings));
    renamed.findings.insert(renamed.findings.begin(), ofFiles.begin(), ofFiles.end());
    std::ranges::move(argumentErrors(arguments, *configuration), std::back_inserter(renamed.findings));
    model.configuration = configuration;
    model.translated = std::make_shared<const ShardedModel>(std::move(renamed));
    return true;
}

void explainTrainerNames(ShardedModel& model)
{
    if (!model.configuration)
        return;
    for (const TrainerNaming& naming : trainerNamings()) {
        const auto isOwn = [&](const Parameter& parameter) {
            return parameter.name.starts_with(naming.layerPrefix) && parameter.name.ends_with(naming.ownWeight);
        };
        if (std::ranges::count(naming.families, model.configuration->modelType) == 0
            || std::ranges::none_of(model.parameters, isOwn))
            continue;
        for (Finding& finding : model.findings) {
            if (finding.code == "config-contradicts")
                finding.remedy = fmt::format("The tensors have {0}'s names. Shardscope translates those only in the "
                                             "checkpoint that {0} saved. Open that checkpoint.",
                                             naming.title);
        }
    }
}

} // namespace shardscope
