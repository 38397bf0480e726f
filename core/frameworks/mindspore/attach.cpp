#include "core/base/text.h"
#include "core/frameworks/mindspore/rank_files.h"
#include "core/frameworks/mindspore/run.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include "core/layout/shape_gap.h"
#include <algorithm>
#include <set>

namespace shardscope {
namespace {

/// The shape of which the rank's stored piece would be its slice.
Shape shapeFromSlice(const Layout& layout, const Shape& local)
{
    Shape shape = local;
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
        shape[dim] = layout.listedLength(dim).value_or(checkedProduct(local[dim], layout.parts(dim)));
    return shape;
}

class Attacher {
public:
    Attacher(ShardedModel& model, const RankFiles& weights)
        : m_model(model)
        , m_weights(weights)
    {
    }

    std::vector<Finding> run(const Progress& progress)
    {
        m_savedWhole = !m_weights.perRank || looksSavedWhole();
        // Weights come first, since their shapes tell how their state is stored.
        for (const bool weightsPass : {true, false}) {
            for (Parameter& parameter : progress.over("Matching weights", m_model.parameters)) {
                if ((parameter.role == Role::Weight) == weightsPass)
                    attach(parameter);
            }
        }
        for (const std::string& name : m_weights.names) {
            const bool unconfirmed = m_weights.choice.wholeness != Wholeness::Whole || m_weights.isLeftOver(name);
            if (!m_weights.perRank && unconfirmed && m_model.devices() > 1 && !m_model.find(name)
                && m_weights.firstSlice(name).region.size() > 1)
                doubtShape(name);
        }
        return m_findings.take();
    }

private:
    /// What the files of the parameter's own stages hold; all there is where the files are not per rank.
    std::vector<std::pair<Index, FileGroup>> groupsOf(const Parameter& parameter) const
    {
        std::vector<std::pair<Index, FileGroup>> own;
        for (const StageLayout& entry : parameter.stages) {
            const Range ranks = m_model.stages.ranksOf(m_weights.perRank ? entry.stage : 0);
            for (const FileGroup& group : m_weights.groupsOf(parameter.name)) {
                if (const auto files = group.within(ranks); !files.empty())
                    own.push_back({entry.stage, {group.tensor, files}});
            }
        }
        return own;
    }

    /// Nothing marks a checkpoint saved with integrated_save, and without shapes the headers fit either way. But ranks
    /// that should hold different slices then hold the same values.
    bool looksSavedWhole() const
    {
        constexpr Index enough = 8;
        Index alike = 0;
        Index sampled = 0;
        for (const Parameter& parameter : m_model.parameters) {
            const Layout* layout = parameter.stages.front().layout.get();
            if (!layout || layout->sliceCount() == 1 || parameter.tensor.shape || parameter.role != Role::Weight)
                continue;
            const Mesh& mesh = layout->mesh();
            const std::vector<FileRecord> records =
                m_weights.recordsOf(parameter.name, {mesh.firstRank(), mesh.firstRank() + mesh.size()});
            const auto sliceOf = [&](const FileRecord& record) {
                return layout->sliceAt(*mesh.positionOf(record.file->rank));
            };
            const auto other = std::ranges::find_if(
                records, [&](const FileRecord& record) { return sliceOf(record) != sliceOf(records[0]); });
            if (other == records.end())
                continue;
            const Likeness likeness = compareSamples(std::array{records[0], *other});
            if (likeness == Likeness::Different)
                return false;
            alike += likeness == Likeness::Same ? 1 : 0;
            if (alike == enough || ++sampled == 16 * enough)
                break;
        }
        return alike > 0;
    }

    void attach(Parameter& parameter)
    {
        if (!parameter.isValid())
            return;
        const auto groups = groupsOf(parameter);
        if (groups.empty() || isUnmerged(parameter, groups[0].second)) {
            parameter.storage = Storage::Absent;
            if (const Parameter* weight = weightOf(parameter); weight && !parameter.tensor.shape)
                adoptShape(parameter, *weight->tensor.shape);
            return;
        }
        const FileGroup& usual =
            std::ranges::max_element(groups, {}, [](const auto& own) { return own.second.files.size(); })->second;
        const DType dtype = usual.tensor->type();
        parameter.tensor.dtype = dtype.opaque ? std::nullopt : std::optional(dtype);
        const WeightFile* blamed = &usual.files.front();
        try {
            parameter.storage = settleShape(parameter, *usual.tensor, blamed->rank);
            for (const auto& [stage, group] : groups) {
                blamed = &group.files.front();
                checkGroup(parameter, dtype, *parameter.inStage(stage)->layout, group, blamed);
            }
        } catch (const InputError& error) {
            parameter.storage = Storage::Misfit;
            Finding finding = error.finding;
            finding.file = m_weights.path.string();
            if (finding.code != "type-differs" && finding.code != "weights-one-rank") {
                finding.code = "slice-shape-wrong";
                finding.remedy = "The weights were saved with another strategy, or were converted wrongly. Use the "
                                 "strategy file that the same job wrote.";
            }
            finding.message = fmt::format(
                "{} {}", m_weights.perRank ? fmt::format("rank {}", blamed->rank) : blamed->path.filename().string(),
                finding.message);
            parameter.notes.push_back("The weights do not fit this layout.");
            m_findings.addAlike(finding, parameter.name);
        }
    }

    /// The weight whose shape this state must have, if that is known. Some optimizers keep state of other shapes.
    const Parameter* weightOf(const Parameter& parameter) const
    {
        const Parameter* weight = roleByPrefix(parameter.name) == Role::Weight ? nullptr : m_model.weightOf(parameter);
        return weight && weight->tensor.shape && weight->storage != Storage::Misfit ? weight : nullptr;
    }

    /// Unifying leaves rank 0's slices of some tensors among the whole ones.
    bool isUnmerged(const Parameter& parameter, const FileGroup& group) const
    {
        if (m_weights.perRank || (parameter.role != Role::Gradient && !m_weights.isLeftOver(parameter.name)))
            return false;
        const Parameter* weight = weightOf(parameter);
        if (const std::optional<Shape>& whole = (weight ? weight : &parameter)->tensor.shape)
            return checkedProduct(group.tensor->shape()) != checkedProduct(*whole);
        return parameter.stages.front().layout->sliceCount() > 1;
    }

    /// Nothing in a file says whether its tensors are whole.
    void doubtShape(std::string_view name)
    {
        m_findings.add(
            {.code = "shape-unconfirmed",
             .severity = Severity::Warning,
             .file = m_weights.path.string(),
             .message =
                 "may hold only one rank's slices. Shardscope guesses that its tensors are whole, but neither the "
                 "strategy nor the files confirm their shapes",
             .remedy = "Pass the folder that holds all ranks' files, or use a JSON strategy, which has the shapes."},
            name);
    }

    void adoptShape(Parameter& parameter, const Shape& shape)
    {
        try {
            m_resolver.setTrueShape(parameter, shape);
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): the shape stays unknown
        }
    }

    Storage settleShape(Parameter& parameter, const TensorRecord& stored, Rank rank)
    {
        const auto layout = [&]() -> const Layout& {
            const StageLayout* entry = parameter.inStage(m_model.stages.stageOf(rank));
            return *(entry ? *entry : parameter.stages.front()).layout;
        };
        // A scalar may be listed with one dimension, or saved with one.
        Shape local = stored.shape();
        if (checkedProduct(local) == 1 && layout().sliceCount() == 1)
            local.assign(layout().tensorRank(), 1);
        if (!m_resolver.regroup(parameter, std::ssize(local)))
            throw InputError("", fmt::format("holds a slice of shape {}, which has {}, but the tensor map {} has {}",
                                             listText(local), countText(std::ssize(local), "dimension"),
                                             layout().written()->tensorMapText(), layout().tensorRank()));
        const Parameter* weight = parameter.role == Role::Gradient ? weightOf(parameter) : nullptr;
        const std::optional<Shape> known =
            parameter.tensor.shape || !weight ? parameter.tensor.shape : weight->tensor.shape;
        if (!known && !m_weights.perRank && layout().sliceCount() > 1) {
            if (m_weights.choice.wholeness == Wholeness::OneRank)
                throw InputError("weights-one-rank",
                                 fmt::format("is one rank's file. It holds {}, which is one of {} slices",
                                             listText(local), layout().sliceCount()),
                                 "Pass the folder that holds all ranks' files.");
            if (m_weights.choice.wholeness == Wholeness::Unknown) {
                doubtShape(parameter.name);
                parameter.notes.emplace_back("The shape is a guess. The weight file may hold only one rank's slice.");
            }
        }
        const Shape shape = known.value_or(m_savedWhole ? local : shapeFromSlice(layout(), local));
        try {
            m_resolver.setTrueShape(parameter, shape);
        } catch (const InputError& error) {
            throw InputError("", fmt::format("holds {}, but {}", listText(local), error.finding.message));
        }
        if (layout().sliceCount() == 1)
            return Storage::Slices;
        if (!m_weights.perRank)
            return Storage::Whole;
        if (parameter.role == Role::Gradient && shapeFromSlice(layout(), local) != shape
            && dropOptimizerCuts(parameter, local))
            return Storage::Unsharded;
        return local == shape && !layout().listedLength(0) ? Storage::Whole : Storage::Slices;
    }

    /// Gradients copy their weight's entry, but are sharded by the optimizer only if a setting outside the file is on.
    bool dropOptimizerCuts(Parameter& parameter, const Shape& local)
    {
        StageList corrected = parameter.stages;
        for (StageLayout& entry : corrected.edit()) {
            const MindSporeLayout& written = *entry.layout->written();
            if (written.optShardSize == 0)
                return false;
            entry.layout = m_resolver.respell(entry, written.withOptimizerShards(0));
        }
        if (shapeFromSlice(*corrected.front().layout, local) != parameter.tensor.shape)
            return false;
        parameter.stages = std::move(corrected);
        parameter.notes.emplace_back("The strategy says that the optimizer shards these gradients, but the weight "
                                     "files hold them without that sharding. The layout here is that of the files.");
        return true;
    }

    void checkGroup(const Parameter& parameter, DType dtype, const Layout& layout, const FileGroup& group,
                    const WeightFile*& blamed) const
    {
        const TensorRecord& stored = *group.tensor;
        const Shape& shape = *parameter.tensor.shape;
        if (stored.type() != dtype)
            throw InputError("type-differs",
                             fmt::format("holds {}, but other ranks hold {}", stored.type().name, dtype.name),
                             "The files are from different runs or conversions.");
        const bool uneven = !shape.empty() && layout.listedLength(0);
        for (const WeightFile& file : group.files.first(uneven ? group.files.size() : 1)) {
            blamed = &file;
            Shape expected = shape;
            for (std::size_t dim = 0; dim < shape.size() && parameter.storage != Storage::Whole && m_weights.perRank;
                 ++dim)
                expected[dim] = lengthOf(layout.rangesAt(dim, shape[dim], *layout.mesh().positionOf(file.rank)));
            if (stored.shape() == expected || (checkedProduct(shape) == 1 && checkedProduct(stored.shape()) == 1))
                continue;
            throw InputError(
                "", fmt::format("holds shape {}{}, but its part of the tensor {} should be {}{}",
                                listText(stored.shape()), shareText(stored.shape(), shape), listText(shape),
                                expected == shape
                                    ? "all of it"
                                    : fmt::format("{}, one of {} slices", listText(expected), layout.sliceCount()),
                                shareText(stored.shape(), shape).empty() ? ". " + shapeGapText(stored.shape(), expected)
                                                                         : ""));
        }
    }

    static std::string shareText(const Shape& local, const Shape& shape)
    {
        const auto divides = [](Index part, Index whole) { return part > 0 && whole % part == 0; };
        if (!std::ranges::equal(local, shape, divides))
            return "";
        return local == shape ? ", the whole tensor"
                              : fmt::format(", one of {} slices", checkedProduct(shape) / checkedProduct(local));
    }

    ShardedModel& m_model;
    const RankFiles& m_weights;
    bool m_savedWhole = false;
    EntryResolver m_resolver;
    FindingList m_findings;
};

} // namespace

void attachRankFiles(ShardedModel& model, const Path& weights, const OpenRequest& request, const Progress& progress)
{
    const auto files = std::make_shared<RankFiles>(weights, request.step, progress, request.stripPrefix);
    // The strategy may lie among the weights.
    std::set<Path> read(model.files.begin(), model.files.end());
    for (const Path& file : model.files)
        read.insert(file.parent_path());
    std::erase_if(files->unread, [&](const Path& path) { return read.contains(path); });
    std::ranges::copy(files->findings, std::back_inserter(model.findings));
    std::ranges::move(Attacher(model, *files).run(progress), std::back_inserter(model.findings));
    model.tensorSource = "shapes and types from the weights in " + shortPath(files->path);
    if (!files->step.empty())
        model.tensorSource += fmt::format(" ({})", trainingStepText(files->step));
    model.checkpointError.reset();
    files->placeBy(model);
    model.checkpoint = files;
}

} // namespace shardscope
