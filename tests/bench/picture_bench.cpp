#include "ui/scenes/flow_picture.h"
#include "ui/scenes/mesh_picture.h"
#include "ui/scenes/tensor_picture.h"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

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

std::shared_ptr<const LaidOutTensor> laidOut(const Layout& layout)
{
    return std::make_shared<const LaidOutTensor>(std::vector{layout}, 1, layout.mesh().size(),
                                                 TensorType{.shape = Shape{length, length}}, std::nullopt);
}

/// From the layout's text to pixels: the tensor beside its mesh. The label tells compare.py what to ask PyTorch.
void drawTensor(benchmark::State& state)
{
    constexpr Index side = 64;
    QImage image = emptyScreen();
    const QRectF half(0, 0, screen.width() / 2.0, screen.height());
    for ([[maybe_unused]] auto iteration : state) {
        const auto tensor = laidOut(gridLayout(side, side));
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

enum class Subject { Tensor, Mesh, Flow };
enum class Motion { Pan, Zoom, Hover, Play };

/// Goes once through a motion, with one picture on the whole screen. The time is that of the average frame.
void frame(benchmark::State& state, Subject subject, Motion motion)
{
    constexpr Index columns = 128;
    const Layout layout = gridLayout(state.range(0) / columns, columns);
    std::unique_ptr<Picture> picture;
    double steps = 0;
    if (subject == Subject::Flow) {
        const auto plan =
            std::make_shared<const Plan>(makePlan({.from = layout,
                                                   .to = gridLayout(state.range(0) / columns, columns, "(tp, dp)"),
                                                   .shape = Shape(2, length)}));
        steps = static_cast<double>(plan->steps.size());
        picture =
            std::make_unique<FlowPicture>(std::make_shared<const DrawnPlan>(plan, std::nullopt, std::nullopt),
                                          std::make_shared<const RankTrace>(*plan, 0), FlowPicture::Cast::AllRanks);
    } else if (subject == Subject::Mesh) {
        picture = std::make_unique<MeshPicture>(laidOut(layout));
    } else {
        picture = std::make_unique<TensorPicture>(laidOut(layout));
    }

    QImage image = emptyScreen();
    View view{.frame = image.rect(), .selected = 0};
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
    const auto add = [](const std::string& name, Subject subject, Motion motion) {
        benchmark::RegisterBenchmark(("frame/" + name).c_str(), frame, subject, motion)
            ->Arg(16384)
            ->Arg(131072)
            ->Iterations(40);
    };
    for (const auto& [name, subject] :
         {std::pair{"tensor", Subject::Tensor}, {"mesh", Subject::Mesh}, {"flow", Subject::Flow}}) {
        add(fmt::format("pan/{}", name), subject, Motion::Pan);
        add(fmt::format("zoom/{}", name), subject, Motion::Zoom);
        add(fmt::format("hover/{}", name), subject, Motion::Hover);
    }
    add("play/flow", Subject::Flow, Motion::Play);
    return true;
}();

} // namespace
} // namespace shardscope
