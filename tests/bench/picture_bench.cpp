#include "ui/pictures/convert/reads_picture.h"
#include "ui/pictures/layout/mesh_picture.h"
#include "ui/pictures/layout/tensor_picture.h"
#include "ui/pictures/redistribute/flow_picture.h"
#include "ui/pictures/redistribute/stack_picture.h"
#include "ui/pictures/training/timeline_picture.h"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "core/targets/rule_layout.h"
#include "ui/pictures/files/files_picture.h"
#include "ui/pictures/overview/cluster_picture.h"
#include "ui/pictures/overview/model_picture.h"
#include <chrono>
#include <cmath>
#include <numbers>

namespace shardscope {
namespace {

constexpr QSize screen(1600, 900);
constexpr Index length = 16384;

QImage emptyScreen()
{
    return {screen, QImage::Format_RGB32};
}

/// Every device has a slice of its own, so no two can share any work.
Layout gridLayout(Index rows, Index columns, std::string_view split = "(dp, tp)")
{
    return parseLayout(fmt::format("dp={}, tp={} {}", rows, columns, split)).layout;
}

std::shared_ptr<const LaidOutTensor> laidOut(const Layout& layout, const std::optional<Shape>& shape)
{
    return std::make_shared<const LaidOutTensor>(std::vector{layout}, 1, layout.mesh().size(),
                                                 TensorType{.shape = shape}, std::nullopt);
}

/// From the layout's text to pixels: the tensor beside its mesh. The label tells compare.py what to ask PyTorch.
void drawTensor(benchmark::State& state)
{
    constexpr Index side = 64;
    QImage image = emptyScreen();
    const QRectF half(0, 0, screen.width() / 2.0, screen.height());
    for ([[maybe_unused]] auto iteration : state) {
        const auto tensor = laidOut(gridLayout(side, side), Shape(2, length));
        image.fill(lightTheme().panel);
        QPainter painter(&image);
        TensorPicture(tensor).paint(painter, {.frame = half});
        MeshPicture(tensor).paint(painter, {.frame = half.translated(half.width(), 0)});
    }
    state.SetLabel(fmt::format("{} {} {}", side, side, length));
}
BENCHMARK(drawTensor);

/// What frames are measured against: one plain rectangle per device, with no antialiasing.
void plainRectangles(benchmark::State& state)
{
    const Index devices = state.range(0);
    const auto columns = static_cast<Index>(std::sqrt(devices * screen.width() / screen.height()));
    const QSizeF cell(1.0 * screen.width() / columns, 1.0 * screen.height() / ceilDiv(devices, columns));
    QImage image = emptyScreen();
    for ([[maybe_unused]] auto iteration : state) {
        image.fill(lightTheme().panel);
        QPainter painter(&image);
        for (Index device = 0; device < devices; ++device) {
            const Index row = device / columns;
            painter.fillRect(QRectF(QPointF(device % columns * cell.width(), row * cell.height()), cell),
                             QColor::fromRgb(static_cast<QRgb>(device) * 2654435761U));
        }
    }
}
BENCHMARK(plainRectangles)->Arg(16384)->Arg(131072);

enum class Motion { Pan, Zoom, Hover, Play };

struct Shown {
    std::shared_ptr<const Picture> picture;
    double steps = 0;
};

enum Change { Transposed, Trained, Summed, FourDimensions, ChangeCount };

PlanRequest changeOf(Index devices, Index change)
{
    const auto parsed = [](const std::string& text) { return parseLayout(text).layout; };
    const Shape shape(2, length);
    const std::string fourAxes = fmt::format("a={}, b=16, c=8, d=8 ", devices / 1024);
    switch (change) {
    case Transposed:
        return {gridLayout(devices / 128, 128), gridLayout(devices / 128, 128, "(tp, dp)"), shape};
    case Trained:
        return {parsed(fmt::format("dev_matrix=[{},8] tensor_map=[0,-1] opt_shard_size=8", devices / 8)),
                gridLayout(devices / 4, 4, "(tp, None)"), shape};
    case Summed:
        return {parseLayout(fmt::format("dp={}, tp=8 [Shard(0), Partial()]", devices / 8), 2).layout,
                gridLayout(devices / 8, 8), shape};
    default:
        return {parsed(fourAxes + "(a, b, c, d)"), parsed(fourAxes + "(d, c, b, a)"), Shape(4, 256)};
    }
}

ShardedModel modelOf(const Layout& layout, const std::optional<Shape>& shape)
{
    return {.stages = {.devicesEach = layout.mesh().size()},
            .parameters = {
                {.name = "w", .tensor = {.shape = shape}, .stages = {{.layout = std::make_shared<Layout>(layout)}}}}};
}

/// DeepSeek-V3 in 16 stages. `axis` chooses the groups that are coloured.
std::shared_ptr<const Picture> overviewOf(std::string_view name, Index devices, Index axis)
{
    const Json yaml{
        {"use_legacy", false},
        {"parallel_config",
         {{"data_parallel", devices / 128}, {"model_parallel", 8}, {"pipeline_stage", 16}, {"expert_parallel", 64}}},
        {"model", {{"model_config", {{"model_type", "deepseek_v3"}, {"num_hidden_layers", 64}}}}}};
    const auto model = std::make_shared<const ShardedModel>(
        predictedModel(std::make_shared<const Configuration>(configurationOf("run.yaml", yaml, {}))));
    if (name == "model")
        return std::make_shared<ModelPicture>(std::make_shared<const ModelOutline>(model), 0,
                                              "decoder.layers.3.mlp.experts.weight1");
    return std::make_shared<ClusterPicture>(model->stages, jobAxesOf(*model), axis,
                                            model->parameters.front().stages.front().layout->tiles());
}

/// Each file has 1,000 slices of sizes of its own, so no two share a row.
std::shared_ptr<const FileMap> fileMapWith(Index files)
{
    constexpr Index tensors = 1000;
    const auto map = std::make_shared<FileMap>(FileMap{.kinds = {"Weights"}});
    for (Index tensor = 0; tensor < tensors; ++tensor)
        map->tensors.push_back({fmt::format("model.layers.{}.proj_{}.weight", tensor / 10, tensor % 10)});
    for (Rank rank = 0; rank < files; ++rank) {
        const bool isLost = rank % 100 == 7;
        map->files.push_back({"file", rank, isLost ? -1 : 1 << 30, rank});
        std::vector<FileMap::Box>& boxes = map->contents.emplace_back();
        for (Index tensor = 0; tensor < tensors; ++tensor)
            boxes.push_back({tensor, 1000 + (tensor * 7 + rank) % 13 * 900, isLost ? PartFlaw::Lost : PartFlaw::None});
    }
    return map;
}

Shown shownOf(std::string_view name, const PlanRequest& change, Index kind)
{
    if (name == "files")
        return {std::make_shared<FilesPicture>(fileMapWith(change.from.mesh().size() / 16), 0)};
    if (name == "timeline") {
        const auto model = std::make_shared<const TrainedModel>(namedModel("llama3-405b"));
        const auto step =
            std::make_shared<const DrawnStep>(model, setupFor(*model, {.degrees = "pp=64", .microBatches = 512}));
        return {std::make_shared<TimelinePicture>(step), static_cast<double>(step->duration())};
    }
    if (name == "tensor")
        return {std::make_shared<TensorPicture>(laidOut(change.from, change.shape))};
    if (name == "mesh")
        return {std::make_shared<MeshPicture>(laidOut(change.from, change.shape))};
    if (name == "model" || name == "cluster")
        return {overviewOf(name, change.from.mesh().size(), kind)};
    if (name == "reads") {
        const ShardedModel source = modelOf(change.from, change.shape);
        const ShardedModel target = modelOf(change.to, change.shape);
        const Comparison comparison = compare(source, target);
        const Measure measure = comparison.measure();
        return {std::make_shared<ReadsPicture>(comparison, measure, readMatrix(comparison, measure, 128))};
    }
    const auto plan = std::make_shared<const Plan>(makePlan(change));
    const auto drawn = std::make_shared<const DrawnPlan>(plan, std::nullopt, std::nullopt);
    const auto trace = std::make_shared<const RankTrace>(*plan, 0);
    const auto steps = static_cast<double>(plan->steps.size());
    if (name == "stack")
        return {std::make_shared<StackPicture>(drawn, trace), steps};
    return {std::make_shared<FlowPicture>(drawn, trace,
                                          name == "flow" ? FlowPicture::Cast::AllRanks : FlowPicture::Cast::Group),
            steps};
}

/// Goes once through a motion, with one picture on the whole screen. The time is that of the average frame.
void frame(benchmark::State& state, std::string_view name, Motion motion)
{
    const auto [picture, steps] = shownOf(name, changeOf(state.range(0), state.range(1)), state.range(1));
    QImage image = emptyScreen();
    // A plan that is not playing stands in the middle of a step, where it has most to draw.
    View view{.frame = image.rect(), .selected = 0, .time = std::floor(steps / 2) - 0.5, .devicesPerHost = 8};
    const double deepest = picture->deepestZoom(view);
    double done = 0;
    std::chrono::duration<double> slowest{};
    for ([[maybe_unused]] auto iteration : state) {
        const auto start = std::chrono::steady_clock::now();
        const double phase = done++ / static_cast<double>(state.max_iterations);
        const double angle = 2 * std::numbers::pi * phase;
        const QPointF onCircle(0.5 + 0.2 * std::cos(angle), 0.5 + 0.2 * std::sin(angle));
        if (motion == Motion::Pan) {
            view.zoom = 2;
            view.centre = onCircle;
        } else if (motion == Motion::Zoom) {
            view.zoom = std::pow(deepest, phase);
        } else if (motion == Motion::Hover) {
            view.hovered = picture->hitTest({onCircle.x() * screen.width(), onCircle.y() * screen.height()}, view).item;
        } else {
            view.time = phase * steps;
        }
        image.fill(view.theme->panel);
        QPainter painter(&image);
        picture->paint(painter, view);
        slowest = std::max<std::chrono::duration<double>>(slowest, std::chrono::steady_clock::now() - start);
    }
    state.counters["slowest_seconds"] = slowest.count();
}

const bool framesRegistered = [] {
    const auto add = [](std::string_view motionName, const char* name, Motion motion) {
        benchmark::RegisterBenchmark(fmt::format("frame/{}/{}", motionName, name).c_str(), frame, name, motion)
            ->ArgsProduct({{16384, 131072}, benchmark::CreateDenseRange(0, ChangeCount - 1, 1)})
            ->Iterations(60);
    };
    for (const char* name : {"tensor", "mesh", "flow", "reads", "model", "cluster"}) {
        add("pan", name, Motion::Pan);
        add("zoom", name, Motion::Zoom);
        add("hover", name, Motion::Hover);
    }
    for (const char* name : {"flow", "group", "stack"})
        add("play", name, Motion::Play);
    for (const Motion motion : {Motion::Pan, Motion::Zoom, Motion::Hover, Motion::Play})
        benchmark::RegisterBenchmark(fmt::format("timeline/{}", static_cast<int>(motion)).c_str(), frame, "timeline",
                                     motion)
            ->Args({1024, 0})
            ->Iterations(60);
    // There is a file for every 16 devices.
    for (const Motion motion : {Motion::Pan, Motion::Zoom, Motion::Hover})
        benchmark::RegisterBenchmark(fmt::format("files/{}", static_cast<int>(motion)).c_str(), frame, "files", motion)
            ->ArgsProduct({{128, 1024, 65536}, {0}})
            ->Iterations(60);
    return true;
}();

} // namespace
} // namespace shardscope
