#pragma once

#include "core/pairing/model_pair.h"
#include "core/scene/scene.h"
#include "ui/document/jobs.h"
#include "ui/document/player.h"

#include "core/checkpoint/checkpoint.h"
#include "core/model/edits.h"
#include "ui/document/file_watch.h"
#include <QUndoStack>

namespace shardscope {

/// What the user asked to open, as on the command line.
struct Sources {
    Path source;
    std::string target;
    Path weights;
    /// Assumed for the tensors whose type the files do not name.
    std::optional<DType> dtype;
    /// Empty for the newest.
    TrainingStep step;
    /// Empty for the source's own configuration.
    Path config;
    /// As in OpenRequest.
    std::optional<Index> devices;
    std::string stripPrefix;
    Path family;

    bool operator==(const Sources&) const = default;
};

enum class ModelSide { Source, Target };

/// The user's edits of both strategies.
struct StrategyEdits {
    Edits source;
    Edits target;

    Edits& of(ModelSide side) { return side == ModelSide::Source ? source : target; }
};

/// The files that are open, for use on any thread.
struct OpenInputs {
    std::shared_ptr<const ShardedModel> source;
    std::shared_ptr<const ShardedModel> target;

    /// Throws InputError if the path is one of them.
    void refuseOverwriting(const Path& path) const;
};

/// The open files, the edited layouts and the selection. Pages observe it; only the GUI thread touches it.
class Document : public QObject {
    Q_OBJECT

public:
    enum Change {
        ModelChanged = 1, ///< source() or target()
        FindingsChanged = 2,
        TensorChanged = 4,
        RankChanged = 8,
        /// Anything in viewpoint() but the rank.
        ViewpointChanged = 16,
        CaptionChanged = 32,
        PairChanged = 64,
        EverythingChanged = 127,
    };
    Q_DECLARE_FLAGS(Changes, Change)

    Document();
    ~Document() override;

    Jobs& jobs() { return m_jobs; }
    Player& player() { return m_player; }
    /// The edits and choices of all pages.
    QUndoStack& undoStack() { return m_undo; }

    const Sources& sources() const { return m_sources; }
    /// Null where nothing is open.
    const std::shared_ptr<const ShardedModel>& source() const { return m_source; }
    const std::shared_ptr<const ShardedModel>& target() const { return m_target; }
    const std::shared_ptr<const ShardedModel>& model(ModelSide side) const
    {
        return side == ModelSide::Source ? m_source : m_target;
    }
    /// The source compared with the target. Null without a target, and until the comparison is done.
    const std::shared_ptr<const ModelPair>& pair() const { return m_pair; }
    /// Why the two could not be compared.
    const std::optional<Finding>& pairError() const { return m_pairError; }
    /// Whether the findings are those of a finished check. Before that they are only what was found while reading.
    bool checked() const { return m_checked; }
    /// Never null.
    const std::shared_ptr<const std::vector<Finding>>& sharedFindings() const { return m_findings; }
    const std::vector<Finding>& findings() const { return *m_findings; }
    const std::vector<std::string>& notChecked() const { return m_notChecked; }

    /// Reads off the GUI thread and then calls `opened`. On failure what was open stays open. A target or weights
    /// that cannot be read are left out, with a message.
    void open(const Sources& sources, const std::function<void()>& opened = {});
    /// A path, "merged" or degrees; empty closes the target. It can be undone. `opened` is called if the target was
    /// read.
    void openTarget(const std::string& target, const std::function<void()>& opened = {});
    /// Keeps the source and the target.
    void attachWeights(const Path& weights);
    /// It also takes a family's file.
    void attachConfiguration(const Path& config);
    /// Empty for the newest step.
    void selectStep(const TrainingStep& step);
    /// Waits while something else is being opened, since the user asked for that last.
    void reload();
    /// A model that has no files, as in a scene; its findings are taken as they are.
    void setModel(std::shared_ptr<const ShardedModel> source, std::shared_ptr<const ShardedModel> target);

    /// Replaces entries of a strategy, and checks it again. The edits last until other files are opened, and can be
    /// undone as one. The files do not change.
    void editStrategy(ModelSide side, const Edits& edits);
    /// Puts back the entries that these tensors had before they were edited.
    void takeBack(ModelSide side, const std::vector<std::string>& names);

    OpenInputs inputs() const { return {m_source, m_target}; }

    const ShownTensor& shownTensor() const { return m_shownTensor; }
    /// Replacing an edited subject can be undone.
    void show(ShownTensor shownTensor);
    /// `model` says where the name is from, if that may be neither the source nor the target.
    void selectParameter(const std::string& name, const ShardedModel* model = nullptr);
    /// Successive edits through one `field` are undone as one.
    void edit(ShownTensor shownTensor, const QString& field);

    const std::string& caption() const { return m_caption; }
    void setCaption(std::string caption);
    void editCaption(const std::string& caption);
    /// Whether the layouts or the caption have edits that only a saved scene would keep.
    bool hasUnsavedEdits() const { return m_shownTensor.edited || m_caption != m_savedCaption; }

    const Viewpoint& viewpoint() const { return m_viewpoint; }
    void setViewpoint(const Viewpoint& viewpoint);
    /// The same, but Undo no longer brings back a viewpoint of the slide before.
    void setViewpointOfSlide(const Viewpoint& viewpoint);
    void changeViewpoint(const std::function<void(Viewpoint&)>& change);
    /// The same, but it can be undone. `what` is for the Undo menu: "the planner". What is `typed` key by key is undone
    /// as one.
    void choose(const QString& what, const std::function<void(Viewpoint&)>& change, bool typed = false);
    /// Successive edits through one `field` are undone as one.
    void editProduct(const ProductText& product, const QString& field);
    void showPage(const std::string& name);
    void selectRank(Rank rank);
    /// Selects it, and has the pictures zoom to it.
    void goToRank(Rank rank);

signals:
    void changed(shardscope::Document::Changes changes);
    void rankSought();
    /// For the window to show. Pages may emit it too.
    void failed(const shardscope::Finding& finding);
    void filesOpened();
    /// A page asks the window for its dialog to save the strategy.
    void strategySaveRequested();
    /// A page asks the window to open this, as if the user had.
    void openRequested(const shardscope::Sources& sources);
    /// A page asks the window to show this view in the tab where it belongs.
    void viewRequested(const shardscope::Slide& view);
    /// A page asks the window for its dialog to open a folder or a file.
    void browseRequested(bool folder);

private:
    class Edit;
    template <typename Command>
    class ViewEdit;
    class StrategyEdit;
    class TargetChoice;

    /// All that is needed to open the same target again.
    struct TargetState {
        std::string text;
        std::shared_ptr<const ShardedModel> unedited;
        Edits edits;
        Index replacements = 0;
    };

    TargetState targetState();

    /// Opens the files with these edits.
    void read(const Sources& sources, const StrategyEdits& edits, const std::function<void()>& opened = {});
    /// The same for a source that came from a scene.
    void remake(const StrategyEdits& edits, const std::optional<std::string>& target = {},
                const std::function<void()>& opened = {});
    void setEdits(ModelSide side, const Edits& edits);

    void adopt(std::shared_ptr<const ShardedModel> source, std::shared_ptr<const ShardedModel> target);
    /// Compares the source with the target, if there is one, and then calls `next`.
    void compare(const std::function<void()>& next);
    void check();
    void apply(ShownTensor shownTensor, std::string caption);

    Sources m_sources;
    StrategyEdits m_edits;
    /// Without files, the edits apply to these.
    OpenInputs m_unedited;
    /// For each side, how often another model has taken its place. Undo leaves the edits of an earlier model alone.
    std::map<ModelSide, Index> m_replacements;
    std::shared_ptr<const ShardedModel> m_source;
    std::shared_ptr<const ShardedModel> m_target;
    std::shared_ptr<const std::vector<Finding>> m_findings = std::make_shared<std::vector<Finding>>();
    std::vector<std::string> m_notChecked;
    bool m_checked = false;
    std::shared_ptr<const ModelPair> m_pair;
    std::optional<Finding> m_pairError;
    ShownTensor m_shownTensor;
    std::string m_caption;
    std::string m_savedCaption;
    Viewpoint m_viewpoint;
    Index m_slidesShown = 0;
    QUndoStack m_undo;
    Player m_player;
    FileWatch m_watch;
    /// Tries again while something else is being opened.
    QTimer m_reloadLater;
    Jobs m_jobs;
};

Q_DECLARE_OPERATORS_FOR_FLAGS(Document::Changes)

} // namespace shardscope
