#include "core/base/text.h"
#include "core/layout/digits.h"
#include "core/layout/unification.h"
#include "core/plan/collective_search.h"
#include "core/plan/planners.h"
#include "core/plan/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

InputError refusal(std::string_view reason)
{
    return {"plan-unsupported", fmt::format("the collective planner cannot make this change: {}", reason),
            "Use the direct planner."};
}

bool isStrided(const Sharding& sharding)
{
    return std::ranges::any_of(sharding.layout().dims(), [](const Cuts& cuts) {
        return std::ranges::any_of(cuts, [](const Cut& cut) { return cut.bands != 1; });
    });
}

/// The same owners with plain cuts on this shape, if there are such.
std::optional<Sharding> withPlainCuts(const Sharding& sharding, const Shape& shape)
{
    // Strided cuts that only reorder plain ones come back as those from any other shape.
    Shape other = sharding.shape();
    other.push_back(1);
    auto plain = isStrided(sharding) ? reshaped(sharding, other) : sharding;
    plain = plain ? reshaped(*plain, shape) : plain;
    return plain && !isStrided(*plain) ? plain : std::nullopt;
}

/// Both ends with plain cuts on one shape. A dimension of it begins wherever either begins to split the elements.
std::pair<Sharding, Sharding> plainEnds(const Plan& plan)
{
    Boundaries needed{1, plan.source.elements()};
    for (const Sharding* side : {&plan.source, &plan.target}) {
        const std::string_view name = side == &plan.source ? "source" : "target";
        const auto digits = digitsOf(*side);
        if (!digits)
            throw refusal(fmt::format("collectives need equal blocks in a regular grid, but the {}'s slices are {}",
                                      name, side->isEven() ? "strided irregularly" : "uneven"));
        Index place = 1;
        for (auto digit = digits->begin(); digit != digits->end(); place *= digit++->size) {
            if (digit->isLocal() && std::next(digit) != digits->end())
                needed.insert(place * digit->size);
        }
    }
    Boundaries finest = needed;
    finest.merge(boundariesOf(plan.source.shape()));
    finest.merge(boundariesOf(plan.target.shape()));
    for (const auto& shape : {std::optional(plan.source.shape()), std::optional(plan.target.shape()),
                              sizesBetween(finest), sizesBetween(needed)}) {
        const auto from = shape ? withPlainCuts(plan.source, *shape) : std::nullopt;
        const auto to = shape ? withPlainCuts(plan.target, *shape) : std::nullopt;
        if (from && to)
            return {*from, *to};
    }
    throw refusal("the tensor cannot be reshaped so that both layouts are grids of contiguous blocks");
}

void addBoundaries(Boundaries& strides, std::span<const SubAxis> axes)
{
    for (const SubAxis& axis : axes)
        strides.insert({axis.stride, axis.stride * axis.size});
}

/// The strides at which the layout's axes begin and end, with 1 and the device count.
Boundaries stridesOf(const Layout& layout)
{
    Boundaries strides{1, layout.mesh().size()};
    addBoundaries(strides, layout.splitAxes());
    addBoundaries(strides, layout.partialAxes());
    return strides;
}

/// A mesh's positions as digits of prime size, and layouts as arrangements of those.
class PrimeDigits {
public:
    /// The strides must divide each other. Digits follow the axes of `named` where they can.
    PrimeDigits(Boundaries strides, const std::vector<Mesh>& named)
    {
        for (const Mesh& mesh : named) {
            for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis) {
                const auto [stride, isNew] = strides.insert(mesh.subAxis(axis).stride);
                if (isNew && !sizesBetween(strides))
                    strides.erase(stride);
            }
        }
        Index stride = 1;
        const Shape runs = *sizesBetween(strides);
        for (Index left : runs) {
            for (Index factor = 2; left > 1; ++factor) {
                for (factor = factor * factor > left ? left : factor; left % factor == 0; left /= factor) {
                    m_axes.insert(m_axes.begin(), {.stride = stride, .size = factor});
                    stride *= factor;
                }
            }
        }
    }

    /// Drops the digits that neither layout uses.
    void keepThoseOf(const Layout& from, const Layout& to)
    {
        const auto idleIn = [](const Layout& layout, SubAxis digit) {
            return std::ranges::any_of(layout.replicaAxes(), [&](SubAxis axis) { return axis.overlaps(digit); });
        };
        std::erase_if(m_axes, [&](SubAxis digit) { return idleIn(from, digit) && idleIn(to, digit); });
    }

    Shape sizes() const
    {
        Shape all(m_axes.size());
        std::ranges::transform(m_axes, all.begin(), &SubAxis::size);
        return all;
    }

    Arrangement arrangementOf(const Layout& layout) const
    {
        Arrangement arrangement;
        for (const Cuts& cuts : layout.dims()) {
            arrangement.dims.emplace_back();
            for (const Cut& cut : cuts)
                append(arrangement.dims.back(), cut.axis);
        }
        for (const SubAxis& axis : layout.partialAxes())
            append(arrangement.partial, axis);
        return arrangement;
    }

    /// Some arrangement that cuts each dimension into as many parts.
    Arrangement arrangementWith(const Shape& strategy) const
    {
        Arrangement arrangement{.dims = std::vector<std::vector<DigitId>>(strategy.size())};
        Shape left = strategy;
        for (std::size_t digit = 0; digit < m_axes.size(); ++digit) {
            const auto dim = std::ranges::find_if(left, [&](Index parts) { return parts % m_axes[digit].size == 0; });
            if (dim == left.end())
                continue;
            *dim /= m_axes[digit].size;
            arrangement.dims[dim - left.begin()].push_back(digit);
        }
        return arrangement;
    }

    /// The step that leads from one arrangement to the next. `before` is the first of them.
    Step stepTo(StepKind kind, const Sharding& before, const Arrangement& from, const Arrangement& to) const
    {
        std::vector<Cuts> dims;
        for (const auto& digits : to.dims) {
            dims.emplace_back();
            for (const SubAxis& axis : runsOf(digits))
                dims.back().push_back({.axis = axis});
        }
        const Layout layout(before.mesh(), std::move(dims), runsOf(to.partial), before.layout().reduction());
        Step step{.kind = kind, .after = Sharding(layout, before.shape())};
        if (kind == StepKind::AllReduce) {
            for (const SubAxis& axis : reducedAxes(before.layout(), layout))
                step.moves.push_back({.axis = axis});
        } else if (kind != StepKind::Permute) {
            step.moves = movesBetween(from, to);
        }
        return step;
    }

private:
    void append(std::vector<DigitId>& digits, SubAxis axis) const
    {
        for (std::size_t digit = 0; digit < m_axes.size(); ++digit) {
            if (m_axes[digit].stride >= axis.stride && m_axes[digit].stride < axis.stride * axis.size)
                digits.push_back(digit);
        }
    }

    /// Neighbouring digits make one axis.
    std::vector<SubAxis> runsOf(const std::vector<DigitId>& digits) const
    {
        std::vector<SubAxis> axes(digits.size());
        std::ranges::transform(digits, axes.begin(), [&](DigitId digit) { return m_axes[digit]; });
        return joinedAxes(axes);
    }

    std::vector<Move> movesBetween(const Arrangement& from, const Arrangement& to) const
    {
        struct Place {
            std::optional<std::size_t> dim;
            std::size_t depth = 0;
        };
        const auto placesIn = [&](const Arrangement& arrangement) {
            std::vector<Place> places(m_axes.size());
            for (std::size_t dim = 0; dim < arrangement.dims.size(); ++dim) {
                for (std::size_t depth = 0; depth < arrangement.dims[dim].size(); ++depth)
                    places[arrangement.dims[dim][depth]] = {dim, depth};
            }
            return places;
        };
        const std::vector<Place> was = placesIn(from);
        const std::vector<Place> now = placesIn(to);
        std::vector<std::size_t> moved;
        for (std::size_t digit = 0; digit < m_axes.size(); ++digit) {
            if (was[digit].dim != now[digit].dim)
                moved.push_back(digit);
        }
        std::ranges::stable_sort(moved, {},
                                 [&](std::size_t digit) { return std::pair(now[digit].dim, now[digit].depth); });

        std::vector<Move> moves;
        std::size_t last = m_axes.size();
        for (const std::size_t digit : moved) {
            const SubAxis axis = m_axes[digit];
            if (last + 1 == digit && m_axes[last].stride == axis.stride * axis.size && was[last].dim == was[digit].dim
                && now[last].dim == now[digit].dim && (!was[digit].dim || was[last].depth + 1 == was[digit].depth))
                moves.back().axis = {axis.stride, moves.back().axis.size * axis.size};
            else
                moves.push_back({axis, was[digit].dim, now[digit].dim});
            last = digit;
        }
        return moves;
    }

    /// Major first.
    std::vector<SubAxis> m_axes;
};

/// Where the two layouts' axes cut the devices in ways that do not nest, as 2 × 3 and 3 × 2 do, no group of one is a
/// group of the other. One permute then hands the source's blocks to the target's digits.
void permuteOntoDigits(Plan& plan, const PrimeDigits& digits)
{
    if (!plan.target.layout().partialAxes().empty())
        throw refusal(
            "a partial result cannot stay partial, because the axes of the two meshes do not divide each other");
    Sharding state = plan.stateAfter(plan.steps.size());
    if (!state.layout().partialAxes().empty()) {
        Step reduce{.kind = StepKind::AllReduce, .after = {Layout(state.mesh(), state.layout().dims()), state.shape()}};
        for (const SubAxis& axis : state.layout().partialAxes())
            reduce.moves.push_back({.axis = axis});
        state = plan.steps.emplace_back(std::move(reduce)).after;
    }
    Step permute = digits.stepTo(StepKind::Permute, state, {}, digits.arrangementWith(state.layout().sliceGrid()));
    if (!sameOwners(state, permute.after))
        plan.steps.push_back(std::move(permute));
}

/// A stand-in shape says nothing of the real one but that both layouts divide it.
Shape roomOf(const Plan& plan, const Sharding& from, const Sharding& to)
{
    Shape room = from.shape();
    for (std::size_t dim = 0; !plan.shapeKnown && dim < room.size(); ++dim)
        room[dim] = std::lcm(from.layout().parts(dim), to.layout().parts(dim));
    return room;
}

} // namespace

void planCollectives(Plan& plan, bool usesReplicas, const Progress& progress)
{
    const Mesh mesh = widerMesh(plan, "collectives");
    if (!inSameOrder(plan.source.mesh(), plan.target.mesh()))
        throw refusal("the two meshes list their devices in different orders, so they share no groups");
    const auto [source, target] = plainEnds(plan);
    const Sharding from = onMesh(source, mesh);
    const Sharding to = onMesh(target, mesh);
    spreadToTarget(plan);
    if (sameOwners(from, to))
        return reshapeTo(plan, onMesh(plan.target, mesh));
    reshapeTo(plan, from);
    if (plan.steps.empty() || plan.steps.back().kind == StepKind::Send)
        (plan.steps.empty() ? plan.start : plan.steps.back().after) = from;

    Boundaries strides = stridesOf(from.layout());
    strides.merge(stridesOf(to.layout()));
    const bool nested = sizesBetween(strides).has_value();
    PrimeDigits digits(nested ? strides : stridesOf(to.layout()), {plan.source.mesh(), plan.target.mesh()});
    if (!nested)
        permuteOntoDigits(plan, digits);
    else if (!usesReplicas)
        digits.keepThoseOf(from.layout(), to.layout());

    const CollectiveProblem problem{.digitSizes = digits.sizes(),
                                    .from = digits.arrangementOf(plan.stateAfter(plan.steps.size()).layout()),
                                    .to = digits.arrangementOf(to.layout()),
                                    .room = roomOf(plan, from, to)};
    const CollectiveSolution solution = searchCollectives(problem, progress);
    const Arrangement* before = &problem.from;
    for (const auto& [kind, after] : solution.steps) {
        // The permute onto the target's digits can go straight on to where the search's first one does.
        if (kind == StepKind::Permute && !plan.steps.empty() && plan.steps.back().kind == StepKind::Permute)
            plan.steps.pop_back();
        plan.steps.push_back(digits.stepTo(kind, plan.stateAfter(plan.steps.size()), *before, after));
        before = &after;
    }
    reshapeTo(plan, onMesh(plan.target, mesh));
    if (solution.stoppedAfter)
        plan.doubt = fmt::format("The search stopped after {} layouts, so a cheaper plan may exist.",
                                 numberText(*solution.stoppedAfter));
    else if (!nested)
        plan.doubt = "The axes of the two meshes do not divide each other, so the plan starts by swapping "
                     "blocks between ranks. A cheaper plan may exist.";
}

} // namespace shardscope
