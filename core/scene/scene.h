#pragma once

#include "core/plan/timing.h"
#include "core/product/product.h"
#include "core/scene/shown_tensor.h"
#include "core/training/request.h"

#include <array>
#include <map>

namespace shardscope {

/// How the shown tensor is looked at, and what the pages without one show.
struct Viewpoint {
    std::string page = "layout";
    /// Global.
    Rank rank = 0;
    /// The Layout page shows the target instead of the source.
    bool showsTarget = false;
    /// The dimensions that run down and across.
    std::optional<std::array<Index, 2>> plane;
    std::optional<Planner> planner;
    MindSporeForm form;
    Cluster cluster;
    /// The Redistribute page plays collectives around a ring.
    bool hopByHop = false;
    /// What the Multiply page shows.
    ProductText product = productExamples().front().text;
    bool backward = false;
    bool cheapest = false;
    /// What the Training page shows. Without a pipeline it shows the ZeRO stages, unless the timeline is asked for.
    TrainingRequest training = findPreset("qwen3-32b")->example;
    bool showsTimeline = false;
    /// The Overview page shows that job, instead of the source or the target.
    bool showsTraining = false;

    bool operator==(const Viewpoint&) const = default;
};

/// Whether the Layout page shows the target, which it does only if there is one.
bool showsTarget(const ShownTensor& shownTensor, const Viewpoint& viewpoint);

/// The shown tensor's change of layout, with the viewpoint's planner. Throws like targetLayout().
PlanRequest requestFor(const ShownTensor& shownTensor, const Viewpoint& viewpoint);

/// One screenful.
struct Slide {
    Viewpoint viewpoint;
    std::string caption;
    /// In steps of the plan.
    double time = 0;
    bool plays = false;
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
};

/// A saved screen has one slide, and a lesson several.
struct Scene {
    std::string title;
    std::string summary;
    std::vector<Slide> slides;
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
