#pragma once

#include "core/plan/timing.h"
#include "core/product/product.h"
#include "core/scene/shown_tensor.h"
#include "core/training/request.h"

#include <array>
#include <map>

namespace shardscope {

namespace limits {
inline constexpr Index slides = 200;
} // namespace limits

/// The page of a slide that has only words.
inline constexpr std::string_view textPage = "text";
/// A file name that starts like this means a file that comes with the program.
inline constexpr std::string_view bundledPrefix = "bundled:";

/// How the shown tensor is looked at, and what the pages without one show.
struct Viewpoint {
    std::string page = "layout";
    /// Global.
    Rank rank = 0;
    /// The Layout page shows the target instead of the source.
    bool showsTarget = false;
    /// The Layout page shows the source beside the target. Its fields are then the source's.
    bool showsBoth = false;
    /// The dimensions that run down and across.
    std::optional<std::array<Index, 2>> plane;
    std::optional<Planner> planner;
    MindSporeForm form;
    Cluster cluster;
    /// The Redistribute page plays collectives around a ring.
    bool hopByHop = false;
    /// What the Multiply page shows.
    ProductText product = productExamples().front().text;
    /// The Multiply and Layer pages show the backward pass.
    bool backward = false;
    bool cheapest = false;
    /// What the Training page shows. Without a pipeline it shows the ZeRO stages, unless the timeline is asked for.
    TrainingRequest training = findPreset("qwen3-32b")->example;
    bool showsTimeline = false;
    /// It lists the other degrees instead of plotting them, and shows the parts of the time instead of the peak's.
    bool showsFitTable = false;
    bool showsTimeParts = false;
    /// The Overview page shows that job, instead of the source or the target.
    bool showsTraining = false;
    /// The layer that the Layer page shows, unless it is the usual one.
    std::optional<Index> layer;
    /// The Redistribute page colours the data by where it belongs, and not by where it starts.
    bool coloursByTarget = false;
    /// What the question page asks, as JSON text.
    std::string ask;
    /// What the page points out: an axis on Overview, a part of the peak on Training, a step on Layer, an operator on
    /// Graph.
    std::string mark;

    bool operator==(const Viewpoint&) const = default;
};

/// Whether the Layout page shows the target, which it does only if there is one.
bool showsTarget(const ShownTensor& shownTensor, const Viewpoint& viewpoint);

/// The shown tensor's change of layout, with the viewpoint's planner. Throws like targetLayout().
PlanRequest requestFor(const ShownTensor& shownTensor, const Viewpoint& viewpoint);

/// One screenful.
struct Slide {
    Viewpoint viewpoint;
    std::string title;
    std::string caption;
    /// In steps of the plan.
    double time = 0;
    bool plays = false;
    /// Where playing stops, if that is before the end.
    std::optional<double> until;
    /// The names of the page's panels that are shown. Empty for the usual ones.
    std::vector<std::string> panels;
    /// The code of an error that the slide shows on purpose.
    std::string expected;
    /// Its picture stands for the lesson on the Learn page.
    bool isCover = false;
    /// The slide shows `shownTensor` if it is set, and otherwise the parameter of this name.
    std::optional<ShownTensor> shownTensor;
    std::string parameter;
    /// The model: as saved with the scene, or files to open.
    std::shared_ptr<const ShardedModel> source;
    std::shared_ptr<const ShardedModel> target;
    /// The findings of a check, which are saved instead of the source's own. A scene has no weights, so the check
    /// cannot be repeated.
    std::shared_ptr<const std::vector<Finding>> findings;
    Path sourceFile;
    std::string targetFile;
    /// What pages keep for themselves, as JSON text by the page's name.
    std::map<std::string, std::string> pageStates;

    bool isText() const { return viewpoint.page == textPage; }
    /// How long the slide waits before it plays.
    double readingSeconds() const;
};

/// A saved screen has one slide, and a lesson several.
struct Scene {
    std::string title;
    std::string summary;
    /// The part of a course that the lesson belongs to.
    std::string track;
    /// The lesson that follows.
    Path next;
    std::vector<Slide> slides;

    bool isLesson() const { return slides.size() > 1 || !title.empty(); }
};

/// Whether the file says that it is a scene. Never throws.
bool isSceneFile(const Path& path);

/// Files that slides name are found from `folder`. Throws InputError, naming the slide and the key.
Scene parseScene(std::string_view text, const Path& folder = {}, const Progress& progress = {});
Scene readScene(const Path& path, const Progress& progress = {});
std::string sceneText(const Scene& scene);
/// Atomically. Throws InputError, also for a scene that would be too large to open again.
void saveScene(const Path& path, const Scene& scene, const Progress& progress = {});

} // namespace shardscope
