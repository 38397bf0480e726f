#include "ui/document/document.h"

#include "core/check/check.h"
#include "core/frameworks/frameworks.h"
#include "core/model/saved_values.h"
#include "core/notation/notation.h"
#include "ui/text.h"

#include "core/formats/file_kind.h"
#include "core/model/measure.h"
#include "core/model/names.h"
#include "ui/document/document_edits.h"
#include <algorithm>
#include <map>
#include <set>

namespace shardscope {
namespace {

ShownTensor firstTensor()
{
    return {.tensor = parseTensorType("bf16[8192, 4096]"),
            .source = Side::of(parseLayout("dp=2, tp=4 (tp, None)").layout),
            .target = Side::of(parseLayout("dp=2, tp=4 (dp, tp)").layout)};
}

/// A folder's stamp changes when a file in it comes or goes.
FileWatch::Stamps stampsOf(const Sources& sources, const ShardedModel* source, const ShardedModel* target)
{
    std::map<Path, FileStamp> stamps;
    std::set<Path> paths{sources.source, sources.weights};
    for (const ShardedModel* model : {source, target}) {
        if (!model)
            continue;
        if (model->configuration)
            paths.insert(model->configuration->files.begin(), model->configuration->files.end());
        if (!model->files.empty())
            paths.insert(model->path);
        for (const Path& file : model->files)
            paths.insert({file, file == model->path ? file : file.parent_path()});
        if (const Checkpoint* saved = model->checkpoint.get()) {
            stamps.insert(saved->stamps.begin(), saved->stamps.end());
            // A new iteration is a folder beside this one.
            paths.insert({saved->path, saved->steps.empty() ? saved->path : saved->path.parent_path()});
            for (const Path& file : saved->files)
                paths.insert(file == saved->path ? file : file.parent_path());
        }
    }
    for (const Path& path : paths)
        stamps.emplace(path, stampOf(path));
    return {stamps.begin(), stamps.end()};
}

struct ReadSources {
    /// Without the weights, if those were left out.
    Sources sources;
    std::shared_ptr<const ShardedModel> source;
    std::shared_ptr<const ShardedModel> target;
    /// Why the weights or the target were left out.
    std::optional<Finding> leftOut;
    FileWatch::Stamps stamps;
};

std::shared_ptr<const ShardedModel> withEdits(const std::shared_ptr<const ShardedModel>& model, const Edits& edits)
{
    return edits.empty() || !model ? model : makeLarge<ShardedModel>(editedCopy(*model, edits));
}

/// A scene brings the findings of an earlier check, which a new check finds again.
void dropRepeatedFindings(std::vector<Finding>& findings)
{
    std::set<std::tuple<std::string, std::vector<std::string>, std::string>> seen;
    std::erase_if(findings, [&](const Finding& finding) {
        return !seen.emplace(finding.code, finding.parameters, finding.message).second;
    });
}

/// `attached` is the folder of weights that the same source has now.
ReadSources readSources(const Sources& sources, const StrategyEdits& edits, const Path& attached,
                        const OpenInputs& before, const Progress& progress)
{
    const auto openWith = [&](const std::optional<Path>& weights) {
        const std::optional<Path> config = sources.config.empty() ? std::nullopt : std::optional(sources.config);
        const std::optional<Path> family = sources.family.empty() ? std::nullopt : std::optional(sources.family);
        return makeLarge<ShardedModel>(openModel(
            {sources.source, weights, sources.step, config, sources.devices, sources.stripPrefix, edits.source, family},
            progress));
    };
    ReadSources read{sources};
    try {
        if (!sources.weights.empty())
            read.source = openWith(sources.weights);
    } catch (const InputError& error) {
        if (!attached.empty() && attached != sources.weights)
            throw;
        // Attached weights may be unreadable only while a job rewrites them, so the next reload tries again.
        read.leftOut = error.finding;
        read.sources.weights = attached;
    }
    if (!read.source)
        read.source = openWith({});
    try {
        if (!sources.target.empty())
            read.target =
                withEdits(makeLarge<ShardedModel>(openTarget(sources.target, *read.source, progress)), edits.target);
    } catch (const InputError& error) {
        read.leftOut = error.finding;
    }
    const bool keepsTarget =
        !read.target && !sources.target.empty() && before.source && sources.source == before.source->path;
    read.stamps = stampsOf(read.sources, read.source.get(), keepsTarget ? before.target.get() : read.target.get());
    return read;
}

} // namespace

Document::Document()
    : m_shownTensor(firstTensor())
{
    m_reloadLater.setSingleShot(true);
    m_reloadLater.setInterval(300);
    connect(&m_reloadLater, &QTimer::timeout, this, &Document::reload);
    connect(&m_watch, &FileWatch::changed, this, &Document::reload);
    connect(&m_jobs, &Jobs::failed, this, &Document::failed);
    connect(&m_undo, &QUndoStack::cleanChanged, this, [this](bool clean) {
        if (clean)
            m_savedCaption = m_caption;
    });
}

Document::~Document()
{
    // The stack reports that it is clean when it is destroyed.
    m_undo.disconnect();
}

void Document::open(const Sources& sources, const std::function<void()>& opened)
{
    read(sources, {}, [this, opened] {
        ++m_replacements[ModelSide::Source];
        ++m_replacements[ModelSide::Target];
        if (opened)
            opened();
    });
}

void Document::read(const Sources& sources, const StrategyEdits& edits, const std::function<void()>& opened)
{
    const Path attached = sources.source == m_sources.source ? m_sources.weights : Path();
    const auto work = [sources, edits, attached, before = inputs()](const Progress& progress) {
        return readSources(sources, edits, attached, before, progress);
    };
    m_jobs.run(Lane::Open, this, work, [this, edits, opened](ReadSources read) {
        const bool sameSource = read.sources.source == m_sources.source;
        const Edits ofOldTarget = std::exchange(m_edits, edits).target;
        m_unedited = {};
        if (!read.target && !read.sources.target.empty()) {
            m_edits.target = sameSource ? ofOldTarget : Edits();
            read.target = sameSource ? m_target : nullptr;
            read.sources.target = sameSource ? m_sources.target : "";
        }
        if (!sameSource)
            m_reloadLater.stop();
        if (read.sources.target != m_sources.target)
            ++m_replacements[ModelSide::Target];
        m_sources = read.sources;
        adopt(read.source, read.target);
        check();
        m_watch.watch(std::move(read.stamps));
        emit filesOpened();
        if (read.leftOut)
            emit failed(*read.leftOut);
        if (opened)
            opened();
    });
}

Document::TargetState Document::targetState()
{
    return {m_sources.target, m_unedited.target, m_edits.target, m_replacements[ModelSide::Target]};
}

void Document::openTarget(const std::string& target, const std::function<void()>& opened)
{
    const auto done = [this, opened, target, before = targetState()] {
        if (m_replacements[ModelSide::Target] != before.replacements)
            m_undo.push(new TargetChoice(*this, before));
        if (opened && m_target && (m_sources.source.empty() || m_sources.target == target))
            opened();
    };
    if (!m_sources.source.empty()) {
        Sources changed = m_sources;
        changed.target = target;
        read(changed, {m_edits.source, target == m_sources.target ? m_edits.target : Edits()}, done);
    } else if (!m_source) {
        emit failed({.code = "source-missing",
                     .message = "a target needs a source to compare with",
                     .remedy = "Open a strategy first."});
    } else {
        remake({m_edits.source}, target, done);
    }
}

void Document::remake(const StrategyEdits& edits, const std::optional<std::string>& target,
                      const std::function<void()>& opened)
{
    const auto work = [unedited = m_unedited, edits, target](const Progress& progress) {
        OpenInputs made{withEdits(unedited.source, edits.source), target ? nullptr : unedited.target};
        if (target && !target->empty())
            made.target = makeLarge<ShardedModel>(shardscope::openTarget(*target, *made.source, progress));
        return std::pair(made, withEdits(made.target, edits.target));
    };
    m_jobs.run(Lane::Open, this, work, [this, edits, target, opened](const auto& made) {
        if (target)
            ++m_replacements[ModelSide::Target];
        m_edits = edits;
        m_unedited.target = made.first.target;
        adopt(made.first.source, made.second);
        check();
        if (opened)
            opened();
    });
}

void Document::setEdits(ModelSide side, const Edits& edits)
{
    m_edits.of(side) = edits;
    // The shown tensor then follows the model again.
    m_shownTensor.edited = false;
    if (m_sources.source.empty())
        remake(m_edits);
    else
        read(m_sources, m_edits);
}

void Document::editStrategy(ModelSide side, const Edits& edits)
{
    Edits all = edits;
    all.insert(m_edits.of(side).begin(), m_edits.of(side).end());
    m_undo.push(new StrategyEdit(*this, side, std::move(all), "changing the strategy"));
}

void Document::takeBack(ModelSide side, const std::vector<std::string>& names)
{
    Edits edits = m_edits.of(side);
    const ShardedModel* unedited = (side == ModelSide::Source ? m_unedited.source : m_unedited.target).get();
    for (const std::string& name : names) {
        edits.erase(name);
        // A scene's model has its changes built in.
        if (!unedited || !unedited->changes.contains(name))
            continue;
        if (const EntryChange& change = unedited->changes.at(name); change.written)
            edits[name] = {*change.written, change.shape};
    }
    m_undo.push(new StrategyEdit(*this, side, std::move(edits), "taking a change back"));
}

void Document::attachWeights(const Path& weights)
{
    Sources changed = m_sources;
    changed.weights = weights;
    changed.step.clear();
    if (m_sources.source.empty())
        emit failed({.code = "source-missing",
                     .message = "weights need the strategy that they were saved with",
                     .remedy = "Open the strategy first."});
    else
        read(changed, m_edits);
}

void Document::attachConfiguration(const Path& config)
{
    Sources changed = m_sources;
    (isFamilyFile(config) ? changed.family : changed.config) = config;
    if (m_sources.source.empty())
        open({config});
    else
        read(changed, m_edits);
}

void Document::selectStep(const TrainingStep& step)
{
    Sources changed = m_sources;
    changed.step = step;
    if (!m_sources.source.empty())
        read(changed, m_edits);
}

void Document::reload()
{
    if (m_jobs.busy(Lane::Open))
        m_reloadLater.start();
    else if (!m_sources.source.empty())
        read(m_sources, m_edits);
}

void Document::setModel(std::shared_ptr<const ShardedModel> source, std::shared_ptr<const ShardedModel> target)
{
    m_jobs.drop(Lane::Open);
    m_jobs.drop(Lane::Check);
    m_sources = {};
    m_edits = {};
    m_unedited = {source, target};
    ++m_replacements[ModelSide::Source];
    ++m_replacements[ModelSide::Target];
    adopt(std::move(source), std::move(target));
    compare([] {});
    m_watch.watch({});
}

void Document::adopt(std::shared_ptr<const ShardedModel> source, std::shared_ptr<const ShardedModel> target)
{
    const bool sameModel = source && m_source && source->path == m_source->path;
    m_source = std::move(source);
    m_target = std::move(target);
    m_findings = m_source ? std::shared_ptr<const std::vector<Finding>>(m_source, &m_source->findings)
                          : std::make_shared<std::vector<Finding>>();
    m_notChecked.clear();
    m_checked = false;
    m_pair.reset();
    m_pairError.reset();
    emit changed(ModelChanged | FindingsChanged | PairChanged);
    if (!m_source || (sameModel && m_shownTensor.edited))
        return;
    const Parameter* parameter = m_source->find(m_shownTensor.name);
    if (parameter == nullptr || !sameModel)
        parameter = openingParameter(*m_source);
    if (parameter != nullptr)
        selectParameter(parameter->name);
}

void Document::compare(const std::function<void()>& next)
{
    if (!m_target)
        return next();
    const auto work = [source = m_source, target = m_target](const Progress& progress) {
        return makeLarge<ModelPair>(source, target, TensorMapping(), progress);
    };
    const auto done = [this, next](const auto& pair) {
        m_pair = pair;
        emit changed(PairChanged);
        next();
    };
    m_jobs.run(Lane::Check, this, work, done, [this](const Finding& finding) {
        m_pairError = finding;
        emit changed(PairChanged);
        emit failed(finding);
    });
}

void Document::check()
{
    compare([this] {
        const auto work = [source = m_source, pair = m_pair](const Progress& progress) {
            CheckResult result = pair ? checkConversion(*pair, progress) : checkModel(*source, progress);
            if (source->origin == Origin::Scene)
                dropRepeatedFindings(result.findings);
            return makeLarge<CheckResult>(std::move(result));
        };
        m_jobs.run(Lane::Check, this, work, [this](const auto& result) {
            m_findings = {result, &result->findings};
            m_notChecked = result->notChecked;
            m_checked = true;
            emit changed(FindingsChanged);
        });
    });
}

void OpenInputs::refuseOverwriting(const Path& path) const
{
    refuseReplacingModelFile(path);
    for (const auto& model : {source, target}) {
        if (model)
            refuseInputAsOutput(*model, path);
    }
}

void Document::show(ShownTensor shownTensor)
{
    if (m_shownTensor.edited && hasUnsavedWork(m_undo))
        m_undo.push(new Edit(*this, std::move(shownTensor), m_caption, "leaving the edited layout", false));
    else
        apply(std::move(shownTensor), m_caption);
}

void Document::selectParameter(const std::string& name, const ShardedModel* model)
{
    try {
        if (model != nullptr && model != m_source.get() && model != m_target.get())
            return show(shownTensorOf(*model, nullptr, name));
        if (!m_source)
            return;
        ShownTensor shownTensor = shownTensorOf(*m_source, m_target.get(), name);
        if (!shownTensor.tensor.dtype && (m_sources.dtype || shownTensor.tensor.shape)) {
            shownTensor.tensor.dtype = m_sources.dtype.value_or(usualType());
            shownTensor.notes.push_back("The files name no element type, so "
                                        + std::string(shownTensor.tensor.dtype->name) + " is assumed.");
        }
        show(std::move(shownTensor));
    } catch (const InputError& error) {
        emit failed(error.finding);
    }
}

void Document::edit(ShownTensor shownTensor, const QString& field)
{
    if (shownTensor == m_shownTensor)
        return;
    shownTensor.edited = true;
    if (const Parameter* listed = m_source ? m_source->find(shownTensor.name) : nullptr;
        listed != nullptr && !listed->tensor.dtype)
        m_sources.dtype = shownTensor.tensor.dtype;
    if (shownTensor.source != m_shownTensor.source || shownTensor.target != m_shownTensor.target)
        shownTensor.refusal.reset();
    m_undo.push(new Edit(*this, std::move(shownTensor), m_caption, "editing " + field, true));
}

void Document::setCaption(std::string caption)
{
    m_savedCaption = caption;
    apply(m_shownTensor, std::move(caption));
}

void Document::editCaption(const std::string& caption)
{
    if (caption != m_caption)
        m_undo.push(new Edit(*this, m_shownTensor, caption, "editing the caption", true));
}

void Document::apply(ShownTensor shownTensor, std::string caption)
{
    Changes changes;
    changes.setFlag(CaptionChanged, caption != m_caption);
    changes.setFlag(TensorChanged, shownTensor != m_shownTensor);
    m_shownTensor = std::move(shownTensor);
    m_caption = std::move(caption);
    if (changes.testFlag(TensorChanged)) {
        m_player.expectPlan();
        // The selection keeps its place within the stage when the tensor lies in another.
        const Side& side = showsTarget(m_shownTensor, m_viewpoint) ? m_shownTensor.target : m_shownTensor.source;
        const auto holds = [&](const Layout& layout) { return layout.mesh().positionOf(m_viewpoint.rank).has_value(); };
        if (!side.layouts.empty() && std::ranges::none_of(side.layouts, holds)) {
            const Mesh& mesh = side.layouts.front().mesh();
            m_viewpoint.rank = mesh.rankAt(m_viewpoint.rank % mesh.size());
            changes |= RankChanged;
        }
    }
    if (changes)
        emit changed(changes);
}

void Document::setViewpoint(const Viewpoint& viewpoint)
{
    // Each page has its own number of steps.
    if (viewpoint.page != m_viewpoint.page || viewpoint.planner != m_viewpoint.planner
        || viewpoint.form != m_viewpoint.form || viewpoint.hopByHop != m_viewpoint.hopByHop)
        m_player.expectPlan();
    if (std::exchange(m_viewpoint, viewpoint) != viewpoint)
        emit changed(ViewpointChanged | RankChanged);
}

void Document::setViewpointOfSlide(const Viewpoint& viewpoint)
{
    ++m_slidesShown;
    setViewpoint(viewpoint);
}

void Document::changeViewpoint(const std::function<void(Viewpoint&)>& change)
{
    Viewpoint viewpoint = m_viewpoint;
    change(viewpoint);
    setViewpoint(viewpoint);
}

void Document::choose(const QString& what, const std::function<void(Viewpoint&)>& change, bool typed)
{
    Viewpoint viewpoint = m_viewpoint;
    change(viewpoint);
    if (viewpoint != m_viewpoint)
        m_undo.push(new ViewEdit<UndoableChoice>(*this, std::move(viewpoint), "choosing " + what, typed));
}

void Document::editProduct(const ProductText& product, const QString& field)
{
    Viewpoint viewpoint = m_viewpoint;
    viewpoint.product = product;
    if (viewpoint != m_viewpoint)
        m_undo.push(new ViewEdit<QUndoCommand>(*this, std::move(viewpoint), "editing the " + field, true));
}

void Document::showPage(const std::string& name)
{
    if (name == m_viewpoint.page)
        return;
    m_viewpoint.page = name;
    // The moment is kept for the way back.
    const double time = m_player.time();
    m_player.expectPlan();
    m_player.seek(time);
    emit changed({});
}

void Document::selectRank(Rank rank)
{
    if (std::exchange(m_viewpoint.rank, rank) != rank)
        emit changed(RankChanged);
}

void Document::goToRank(Rank rank)
{
    selectRank(rank);
    emit rankSought();
}

} // namespace shardscope
