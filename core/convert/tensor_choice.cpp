#include "core/convert/tensor_choice.h"
#include "core/base/shared_values.h"
#include "core/base/text.h"
#include "core/family/wrappers.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"
#include "core/model/names.h"
#include "core/pairing/convert_advice.h"
#include "core/pairing/forms.h"
#include "core/pairing/mapped_tensor.h"
#include "core/targets/targets.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// The shape that the parts fill. None if the only part is a whole tensor.
std::optional<Shape> shapeFilledBy(const std::vector<MappedPart>& parts)
{
    std::optional<Shape> shape;
    for (const MappedPart& part : parts) {
        if (!part.to && part.from) {
            shape = shapeOf(*part.from);
            return part.transposed ? Shape(shape->rbegin(), shape->rend()) : shape;
        }
        for (std::size_t dim = 0; part.to && dim < part.to->size(); ++dim) {
            shape = shape.value_or(Shape(part.to->size()));
            (*shape)[dim] = std::max((*shape)[dim], (*part.to)[dim].back().end);
        }
    }
    return shape;
}

/// Apart from optimizer sharding.
bool splitsWeights(const ShardedModel& model)
{
    return std::ranges::any_of(model.parameters, [](const Parameter& parameter) {
        const Layout* layout = parameter.stages.front().layout.get();
        return layout && layout->sliceCount() > layout->optimizerShards();
    });
}

class TensorChooser {
public:
    TensorChooser(const ShardedModel& source, const ShardedModel& target, const TensorMapping& mapping,
                  const Exclusions& excluded, const ConvertOptions& options)
        : m_source(source)
        , m_target(target)
        , m_mapping(mapping)
        , m_excluded(excluded)
        , m_container(options.container)
        , m_inParts(options.part.has_value())
        , m_form(outputFormOf(target))
        , m_values(source, options.dtype)
        , m_scales(scalesOf(source))
        , m_ordersDiffer(orderTest(source, target))
        , m_onlyTargetSplits(splitsWeights(target) && !splitsWeights(source))
        , m_ranks(m_form == OutputForm::Ranks ? options.part.value_or(OutputPart()).shareOf(target.devices())
                                              : Range{0, 1})
    {
        for (const std::string_view name : tensorNamesOf(source))
            m_uses.emplace_hint(m_uses.end(), name, Use());
        for (const Parameter& parameter : target.parameters) {
            if (const std::optional<Weight> weight = weightOf(parameter.name); weight && weight->layer >= 0)
                m_layerStages.try_emplace({weight->layer, weight->predicts}, parameter.stages.front().stage);
        }
    }

    TensorChoice run(const Progress& progress)
    {
        m_choice.tensors.reserve(m_target.parameters.size());
        for (const Parameter& parameter : progress.over("Choosing tensors", m_target.parameters))
            add(parameter, true);
        if (m_form != OutputForm::HuggingFace) {
            addUntrainedWeights();
            for (const std::string& name : m_source.checkpoint->names) {
                if (joinsWhole(name))
                    add(unlisted(name), false);
            }
        }
        for (const auto& [name, use] : m_uses)
            accountFor(std::string(name), use);
        if (m_form == OutputForm::HuggingFace
            && (!m_target.architecture || m_target.architecture->head == Head::Unknown))
            checkNames();
        m_choice.findings = m_findings.take();
        m_choice.lostScales =
            lostScales(m_source, m_scales, [&](const std::string& name) { return m_choice.leftOut.contains(name); });
        // Tensors that cannot be reordered leave their targets without a source. That is no second fault.
        if (std::ranges::count(m_choice.findings, "row-order-differs", &Finding::code) > 0)
            std::erase_if(m_choice.findings, [](const Finding& finding) { return finding.code == "only-in-target"; });
        for (Finding& finding : m_choice.findings) {
            if (finding.code == "only-in-target")
                finding.remedy = "Check that both sides are the same model. Without these weights, the model that "
                                 "loads the output would start them from random values. If you intend that, leave them "
                                 "out with --exclude.";
            else if (finding.code == "only-in-source")
                finding.remedy = fmt::format("Check that both sides are the same model. Only if the model does not "
                                             "need these weights, add {}{}.",
                                             shellLine({"--exclude", finding.parameters.front()}),
                                             finding.parameters.size() > 1 ? " and so on, or a pattern with *" : "");
        }
        return std::move(m_choice);
    }

private:
    /// What the target takes from one tensor of the source.
    struct Use {
        bool isUsed = false;
        bool isUsedWhole = false;
        /// How many elements the cut-out parts have.
        Index elements = 0;
    };

    std::optional<Weight> weightOf(std::string_view name) const
    {
        return m_target.architecture ? m_target.architecture->find(name) : std::nullopt;
    }

    /// No table says which names transformers expects of this model, but some names cannot be right.
    void checkNames()
    {
        std::vector<std::string> names;
        for (const OutputTensor& tensor : m_choice.tensors) {
            if (!tensor.kind->savedShape && !isInAdapter(tensor.name))
                names.push_back(tensor.name);
        }
        if (auto error = foreignNamesError(names, m_target.configuration->model, isNamedByScript(m_source))) {
            error->file = m_source.path.string();
            m_findings.add(*error);
        }
    }

    /// A tensor that the target does not list is whole, in the stage of its layer or else in every stage.
    Parameter unlisted(const std::string& name) const
    {
        const std::optional<Weight> weight = weightOf(name);
        const auto layer = weight ? m_layerStages.find({weight->layer, weight->predicts}) : m_layerStages.end();
        Parameter parameter{.name = name, .role = roleByPrefix(name)};
        for (Index stage = 0; stage < m_target.stages.count; ++stage) {
            if (layer == m_layerStages.end() || layer->second == stage)
                parameter.stages.edit().push_back({.stage = stage});
        }
        return parameter;
    }

    /// A strategy may leave out weights that are not trained, such as a router's bias. The model still needs them.
    void addUntrainedWeights()
    {
        const std::optional<Architecture>& architecture = m_target.architecture;
        if (architecture) {
            for (const Weight& weight : architecture->weights()) {
                const std::string name = weight.row->trained ? "" : architecture->nameOf(weight);
                if (name.empty() || isKnownState(name) || m_target.find(name))
                    continue;
                const Parameter parameter = unlisted(name);
                if (m_uses.contains(m_mapping(name).front().source))
                    add(parameter, false);
            }
        }
    }

    bool joinsWhole(const std::string& name) const
    {
        if (m_source.find(name) || m_target.find(name) || m_uses.at(name).isUsed)
            return false;
        if (isKnownState(name))
            return m_target.wholeKind == WholeKind::Merged && roleByPrefix(name) != Role::Gradient;
        // Where the family says that devices split a weight, whole copies would not load.
        const std::optional<Weight> weight = weightOf(name);
        return !weight || m_target.stages.devicesEach == 1 || weight->row->split == Split::Whole
               || weight->row->split == Split::Router;
    }

    bool isTrainingState(std::string_view name) const
    {
        return isKnownState(name) || isCounter(name, m_source, &m_target);
    }

    void add(const Parameter& parameter, bool listed)
    {
        const std::string& name = parameter.name;
        const std::vector<MappedPart> parts = m_mapping(parameter.name);
        const auto all = [&](const auto& holds) { return std::ranges::all_of(parts, holds, &MappedPart::source); };
        const bool known = all([&](const std::string& own) { return m_uses.contains(own); });
        const bool mine = std::ranges::any_of(parameter.stages, [&](const StageLayout& entry) {
            return !intersect(Ranges{m_target.stages.ranksOf(entry.stage)}, Ranges{m_ranks}).empty();
        });
        if (known) {
            for (const MappedPart& part : parts) {
                Use& use = m_uses.at(part.source);
                use.isUsed = true;
                use.isUsedWhole = use.isUsedWhole || !part.from;
                use.elements += part.from ? elementsIn(*part.from) : 0;
            }
        }
        if (m_excluded.contains(name)) {
            if (!isKnownState(name))
                m_choice.leftOut.insert(name);
            return leaveOut(parts);
        }
        if (!mine && known)
            return;
        if (m_inParts)
            involve(name, parts);
        if (known && isWholeTensor(parts) && m_ordersDiffer(name))
            return m_findings.add(orderError(), name);
        if (!all([&](const std::string& own) { return isSaved(m_source, own) && !m_excluded.contains(own); })) {
            leaveOut(parts);
            return reportSourceless(name, known);
        }
        try {
            m_choice.tensors.push_back({name, m_kinds.share(outputKind(parameter, listed, parts))});
        } catch (const InputError& error) {
            Finding finding = error.finding;
            finding.parameters.clear();
            // State that no strategy lists may be one rank's own, and is then of no use.
            const bool optional = isTrainingState(name) && !m_source.find(parts.front().source);
            finding.severity = optional ? Severity::Warning : Severity::Error;
            finding.message += optional ? ". It is left out" : "";
            m_findings.addAlike(finding, name);
            return leaveOut(parts);
        }
        if (!listed && m_form == OutputForm::Ranks && !m_choice.tensors.back().kind->counter && !weightOf(name))
            reportReplicated(m_choice.tensors.back());
    }

    void involve(const std::string& name, const std::vector<MappedPart>& parts)
    {
        if (const Parameter* listed = m_target.find(name))
            m_choice.involved.insert(listed->name);
        for (const MappedPart& part : parts) {
            if (const auto use = m_uses.find(part.source); use != m_uses.end())
                m_choice.involved.insert(use->first);
        }
    }

    /// A job that splits other weights, but keeps this one whole, shows that it is meant to be whole.
    void reportReplicated(const OutputTensor& tensor)
    {
        const bool mayBeSplit = !tensor.kind->savedShape && m_onlyTargetSplits;
        m_findings.add(
            {.code = "weight-replicated",
             .severity = mayBeSplit ? Severity::Error : Severity::Warning,
             .file = m_target.path.string(),
             .message = mayBeSplit
                            ? "has no layout for tensors of the source, and nothing shows whether the job splits them"
                            : "has no layout for tensors that the source holds whole, so every rank gets them whole",
             .remedy = "Compile the target with only_trainable_params=False, so that its strategy lists them."},
            tensor.name);
    }

    OutputKind outputKind(const Parameter& parameter, bool listed, const std::vector<MappedPart>& parts)
    {
        std::optional<Shape> shape = parameter.tensor.shape ? parameter.tensor.shape : shapeFilledBy(parts);
        if (const Parameter* weight = m_target.weightOf(parameter); weight && !shape)
            shape = weight->tensor.shape;
        const MappedTensor values(m_values, parts, shape.value_or(Shape()));
        const Index elements = checkedProduct(values.shape());
        if (shape && checkedProduct(*shape) != elements)
            throw fileError(
                m_target.path, "shape-differs",
                fmt::format("has shape {}, but the source holds {}", listText(*shape), listText(values.shape())),
                "Check that both sides are the same model.");
        if (!canHold(m_container, values.dtype()))
            throw fileError(m_source.checkpoint->path, "type-unwritable",
                            fmt::format("holds a tensor of type {}, which a {} file cannot hold", values.dtype().name,
                                        suffixOf(m_container)),
                            "Try the other --format, or leave the tensor out with --exclude.");

        const StageList stages = listed ? withShape(parameter, values.shape()).stages : parameter.stages;
        OutputKind kind{.dtype = values.dtype(),
                        .shape = elements == 0 ? Shape() : values.shape(),
                        .role = parameter.role,
                        .counter = elements == 0 || isCounter(parameter.name, m_source, &m_target)};
        if (elements <= 1)
            kind.savedShape = shapeOf(m_source.checkpoint->firstSlice(parts.front().source).region);
        if (m_form != OutputForm::Ranks)
            return kind;
        for (const StageLayout& entry : stages) {
            std::shared_ptr<const Layout> layout = listed ? entry.layout : wholeLayout(std::ssize(kind.shape));
            if (parameter.role == Role::Gradient && !m_target.shardsGradients && layout->optimizerShards() > 1)
                layout = std::make_shared<const Layout>(layout->tiles());
            kind.placements.push_back(
                {m_target.stages.ranksOf(entry.stage), std::move(layout), m_target.stages.firstRank(entry.stage)});
        }
        return kind;
    }

    void leaveOut(const std::vector<MappedPart>& parts)
    {
        for (const MappedPart& part : parts) {
            if (isSaved(m_source, part.source))
                m_choice.leftOut.insert(part.source);
        }
    }

    Finding orderError() const
    {
        Finding finding = rowOrderError(m_source, m_target);
        const bool served = m_source.architecture->form == Form::Inference;
        finding.file = m_source.path.string();
        finding.message =
            served ? "has inference tiles whose rows are repeated or moved in a way that Shardscope cannot undo"
                   : "orders the rows of fused weights differently from the target, and the sizes of their heads are "
                     "unknown";
        finding.remedy =
            served ? "Convert the whole tensors that inference loaded." : "Pass the model's YAML with --config.";
        return finding;
    }

    void reportSourceless(const std::string& name, bool listedInSource)
    {
        if (isKnownState(name))
            m_findings.add({.code = "state-only-in-target",
                            .severity = Severity::Note,
                            .file = m_source.path.string(),
                            .message = "lacks training state that the target lists, so the output has none",
                            .remedy = "These tensors will start from their initial values."},
                           name);
        else
            m_findings.add({.code = "only-in-target",
                            .file = m_source.path.string(),
                            .message = listedInSource ? "has no usable values for weights that the target needs"
                                                      : "lacks weights that the target needs"},
                           name);
    }

    /// Every element of a source weight must have a place.
    void accountFor(const std::string& name, const Use& use)
    {
        const Parameter* listed = m_source.find(name);
        const bool partly = use.isUsed && !use.isUsedWhole && listed && listed->tensor.shape
                            && use.elements < checkedProduct(*listed->tensor.shape);
        if (use.isUsed && !partly)
            return;
        const bool saved = isSaved(m_source, name);
        if (saved)
            m_choice.leftOut.insert(name);
        if (m_excluded.contains(name) || m_scales.contains(name) || (isTrainingState(name) && !saved))
            return;
        if (isTrainingState(name))
            m_findings.add({.code = "state-only-in-source",
                            .severity = Severity::Note,
                            .file = m_target.path.string(),
                            .message = "has no place for some training state of the source, so that is left out",
                            .remedy = "Only resumed training needs these tensors. Keep the source if you may resume."},
                           name);
        else if (isStrayScalar(name, m_source))
            m_findings.add(strayScalarNote(m_source), name);
        else if (isPassedOver(name, m_source))
            m_findings.add(passedOverNote(m_source), name);
        else if (m_ordersDiffer(name))
            m_findings.add(orderError(), name);
        else
            m_findings.add(
                {.code = "only-in-source",
                 .file = m_target.path.string(),
                 .message = fmt::format("has no place for {}weights that the source has", partly ? "parts of " : "")},
                name);
    }

    const ShardedModel& m_source;
    const ShardedModel& m_target;
    const TensorMapping& m_mapping;
    const Exclusions& m_excluded;
    Container m_container;
    bool m_inParts;
    OutputForm m_form;
    SourceValues m_values;
    Scales m_scales;
    std::function<bool(std::string_view)> m_ordersDiffer;
    bool m_onlyTargetSplits;
    /// The target's ranks that this part writes.
    Range m_ranks;
    std::map<std::pair<Index, bool>, Index> m_layerStages;
    /// For every tensor that the source lists or holds.
    std::map<std::string_view, Use> m_uses;
    SharedValues<OutputKind> m_kinds;
    FindingList m_findings;
    TensorChoice m_choice;
};

} // namespace

TensorChoice chooseTensors(const ShardedModel& source, const ShardedModel& target, const TensorMapping& mapping,
                           const Exclusions& excluded, const ConvertOptions& options, const Progress& progress)
{
    return TensorChooser(source, target, mapping, excluded, options).run(progress);
}

} // namespace shardscope
