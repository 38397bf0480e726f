#include "core/base/text.h"
#include "core/layout/digits.h"
#include "core/plan/mindspore/converter_view.h"
#include "core/plan/mindspore/inference.h"
#include "core/plan/mindspore/rewriting.h"
#include "core/plan/planners.h"
#include "core/plan/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

/// One side of the pair, as MindSpore sees it on the wider mesh.
struct Side {
    ConverterView view;
    /// On the tensor's own shape.
    Sharding belief;
};

Side sideOf(const Sharding& truth, const Shape& shape, const Mesh& mesh, const MindSporeForm& form,
            std::string_view name)
{
    if (!truth.isEven() && !isSplitManually(truth))
        throw InputError(
            "convert-inexpressible",
            fmt::format(
                "MindSpore's layouts cannot express the {}'s slices of shape {}, because they are not equally large",
                name, listText(truth.shape())),
            "Use the direct planner.");
    // The compiler knows the true layout; only the converter goes by the spelling.
    const Layout layout = (form.inGraph ? onMesh(truth, truth.mesh()) : truth).layout();
    ConverterView view = converterView(layout, shape, name);
    view.flat.devMatrix.insert(view.flat.devMatrix.begin(), mesh.size() / truth.mesh().size());
    Sharding belief = *reshaped(view.flat.on(mesh), shape);
    if (form.inGraph)
        view.reshapes = belief.largestLocalShape() != view.flat.localShape();
    return {std::move(view), std::move(belief)};
}

/// The listed rows of a manual split need not add up to a multiple of its blocks, but the converter's shape does.
Shape divisibleShape(const Plan& plan, Shape shape)
{
    if (isSplitManually(plan.source) || isSplitManually(plan.target)) {
        const auto parts = [](const Sharding& side) { return side.shape().empty() ? 1 : side.layout().parts(0); };
        const Index grain = std::lcm(parts(plan.source), parts(plan.target));
        if (!shape.empty())
            shape.front() = checkedProduct(ceilDiv(shape.front(), grain), grain);
    }
    return shape;
}

bool hasAny(const std::vector<Step>& steps, StepKind kind)
{
    return std::ranges::count(steps, kind, &Step::kind) > 0;
}

InputError manualSplitRefusal(const Plan& plan)
{
    Finding finding =
        isSplitManually(plan.source) ? *misreading(plan.source, "source") : *misreading(plan.target, "target");
    finding.message += fmt::format(", which is impossible for shape {}", listText(plan.source.shape()));
    return InputError(std::move(finding));
}

} // namespace

void planLikeMindSpore(Plan& plan, const MindSporeForm& form)
{
    const Mesh mesh = widerMesh(plan, "MindSpore");
    const Side from = sideOf(plan.source, divisibleShape(plan, plan.source.shape()), mesh, form, "source");
    const Side to = sideOf(plan.target, divisibleShape(plan, plan.target.shape()), mesh, form, "target");
    if (from.belief.elements() != to.belief.elements())
        throw manualSplitRefusal(plan);

    Inference inference = inferSteps(from.view.flat, to.view.flat, mesh, form);
    std::vector<Step>& steps = inference.steps;
    const auto addOuterReshapes = [&] {
        if (from.view.reshapes)
            steps.insert(steps.begin(), {.kind = StepKind::Reshape, .after = from.view.flat.on(mesh)});
        if (to.view.reshapes)
            steps.push_back({.kind = StepKind::Reshape, .after = to.belief});
    };
    // The converter adds its Reshapes to the finished list; in a graph they are rewritten with it.
    if (form.inGraph)
        addOuterReshapes();
    if (form.rewrite && !hasAny(steps, StepKind::AllToAll))
        steps = rewritten(steps, form.inGraph ? from.belief : from.view.flat.on(mesh));
    if (!form.inGraph)
        addOuterReshapes();

    // Joining needs no sizes, so it works on blocks of any length.
    const bool onlyJoins = isSplitManually(plan.source) && !hasAny(steps, StepKind::Reshape)
                           && !hasAny(steps, StepKind::Slice) && !hasAny(steps, StepKind::AllToAll);
    if (onlyJoins) {
        Sharding state = onMesh(plan.source, mesh);
        for (Step& step : steps)
            step.after = state = afterMoves(state, step.moves);
    } else if (from.belief.shape() != plan.source.shape()) {
        throw manualSplitRefusal(plan);
    } else if (const Sharding belief = onMesh(from.belief, plan.source.mesh()); !sameOwners(belief, plan.source)) {
        plan.start = belief;
    }

    spreadToTarget(plan);
    plan.steps.insert(plan.steps.end(), std::make_move_iterator(steps.begin()), std::make_move_iterator(steps.end()));
    plan.score = inference.score;
    if (!inference.unified && hasAny(plan.steps, StepKind::AllGather))
        plan.notes.emplace_back("The axes of the two meshes do not divide each other. So MindSpore gathers the whole "
                                "tensor on every rank, and then slices it again.");
}

} // namespace shardscope
