#include "core/training/layer.h"

#include "core/training/activations.h"

#include <algorithm>
#include <ranges>

namespace shardscope {
namespace {

bool isComputedAgain(const LayerStep& step, LayerKind kind)
{
    const bool inAttention = step.block == LayerBlock::Attention;
    const auto has = [&](LayerPart part) { return (kind.again & part) != 0; };
    if (kind.isRecomputed || (step.work != Work::Add && has(inAttention ? Attention : Mlp)))
        return true;
    if (step.work == Work::Attention || step.work == Work::Ring)
        return has(AttentionCore);
    if (step.work == Work::Activation)
        return has(MlpProducts) || has(EveryOtherProduct);
    return has(EveryOtherProduct) && (step.work == Work::Norm || step.weight);
}

/// Follows the activations through a layer. It states only layouts, and asks the planners what moves between them.
class LayerWalk {
public:
    LayerWalk(const TrainedModel& model, const Setup& setup, LayerKind kind, const ParameterCounts& counts)
        : m_setup(setup)
        , m_kind(kind)
        , m_sizes(kind.hasExperts ? model.expertLayer : model.denseLayer)
        , m_experts(real(model[Setting::Experts]))
        , m_between(LayerTensor{Held::Whole, setup.degrees.tp, real(setup.tokens()), m_sizes.hidden}.as(
              setup.sequenceShards() > 1 ? Held::Rows : Held::Whole))
        , m_now(m_between)
    {
        m_steps.reserve(32);
        attention(counts);
        if (kind.hasExperts)
            experts();
        if (mlpWidth() > 0 || !kind.hasExperts)
            mlp();
    }

    std::vector<LayerStep> forward() const
    {
        std::vector<LayerStep> steps;
        std::ranges::copy_if(m_steps, std::back_inserter(steps), isWork);
        return steps;
    }

    std::vector<LayerStep> backward() const
    {
        std::vector<LayerStep> steps;
        for (const LayerStep& step : m_steps) {
            if (!isWork(step) || !isComputedAgain(step, m_kind))
                continue;
            steps.push_back(step);
            steps.back().isRepeated = true;
            const LayerKind withoutProducts{false, m_kind.isRecomputed, m_kind.again & ~unsigned{EveryOtherProduct}};
            steps.back().operations /= isComputedAgain(step, withoutProducts) ? 1 : 2;
        }
        bool hasTerms = false;
        for (const LayerStep& step : m_steps | std::views::reverse)
            reverse(step, hasTerms, steps);
        return steps;
    }

private:
    /// A move that sends nothing forward is kept, because its backward pass may send.
    static bool isWork(const LayerStep& step) { return step.collective || step.work < Work::Activations; }

    double mlpWidth() const { return m_sizes.cutWidth + m_sizes.wholeWidth; }
    double mlpInputs() const { return m_sizes.gated ? 2 : 1; }
    LinearPlan planOf(Held weight) const { return linearPlan(weight, m_between.held == Held::Rows); }

    LayerStep& add(Work work, const LayerTensor& after)
    {
        return m_steps.emplace_back(LayerStep{.work = work,
                                              .block = m_block,
                                              .before = std::exchange(m_now, after),
                                              .after = after,
                                              .elementBytes = m_setup.activationBytes,
                                              .runs = real(m_setup.schedule.passes())});
    }

    static void send(LayerStep& step, TrafficAxis axis, SubAxis group, Held from, Held to)
    {
        step.collective = group.size > 1 ? collectiveBetween(from, to) : std::nullopt;
        step.axis = axis;
        step.group = group;
    }

    void move(Held to)
    {
        LayerStep& step = add(Work::Activations, m_now.as(to));
        send(step, TrafficAxis::Tp, {1, m_now.parts}, step.before.held, to);
    }

    /// `cut` is how the devices split a weight of `width` columns.
    LayerStep& multiply(Work work, Held cut, double width, Index parts)
    {
        const LayerTensor weight = LayerTensor{Held::Whole, parts, m_now.as(Held::Whole).columns, width}.as(cut);
        LayerStep& step = add(work, {planOf(cut).result, parts, m_now.rows, weight.columns, m_now.expertRanks});
        step.weight = weight;
        step.operations = 2 * m_now.rows * weight.elements();
        return step;
    }

    void withColumns(Work work, double width)
    {
        add(work, {m_now.held, m_now.parts, m_now.rows, width / real(m_now.parts), m_now.expertRanks});
    }

    void attention(const ParameterCounts& counts)
    {
        const Degrees& degrees = m_setup.degrees;
        const double tp = real(degrees.tp);
        m_block = LayerBlock::Attention;
        add(Work::Norm, m_now);
        move(planOf(Held::Columns).input);
        LayerStep& qkv = multiply(Work::Qkv, Held::Columns, m_sizes.queries + 2 * m_sizes.keys, degrees.tp);
        // Latent attention makes q, k and v through several weights, so they are what the others leave.
        const double others = m_sizes.hidden * (m_sizes.attended + (mlpInputs() + 1) * mlpWidth()) / tp
                              + (m_kind.hasExperts ? m_sizes.hidden * m_experts : 0);
        if (m_sizes.latent > 0)
            qkv.operations = 2 * m_now.rows * std::max(0.0, counts.denseShare(degrees) - others);

        const LayerTensor keys{Held::Rows, degrees.cp, m_now.rows, 2 * m_sizes.keys / tp};
        LayerStep& ring = add(Work::Ring, m_now);
        ring.before = keys;
        ring.after = keys.as(Held::Whole);
        send(ring, TrafficAxis::Cp, groupOf(TrafficAxis::Cp, degrees), Held::Rows, Held::Whole);

        withColumns(Work::Attention, m_sizes.attended);
        // Each token attends to half of the sequence, in two products.
        m_steps.back().operations = m_now.rows * real(m_setup.sequence) * (m_sizes.queries + m_sizes.attended)
                                    / (m_sizes.cutsAttention ? tp : 1);
        multiply(Work::Output, Held::Rows, m_sizes.hidden, degrees.tp);
        move(m_between.held);
        add(Work::Add, m_now);
    }

    void feedForward(double width)
    {
        multiply(Work::Up, Held::Columns, mlpInputs() * width, m_now.parts);
        withColumns(Work::Activation, width);
        multiply(Work::Down, Held::Rows, m_sizes.hidden, m_now.parts);
    }

    void mlp()
    {
        m_block = m_kind.hasExperts ? LayerBlock::SharedExpert : LayerBlock::Mlp;
        if (!m_kind.hasExperts)
            add(Work::Norm, m_now);
        move(planOf(Held::Columns).input);
        feedForward(mlpWidth());
        move(m_between.held);
        add(Work::Add, m_now);
    }

    /// In a matrix with a row for each expert and a column for each token, it changes columns into rows or back.
    void exchange(Work work, Index expertRanks)
    {
        LayerTensor after = m_now;
        after.expertRanks = expertRanks;
        send(add(work, after), TrafficAxis::Ep, groupOf(TrafficAxis::Ep, m_setup.degrees), Held::Columns, Held::Rows);
    }

    void experts()
    {
        const Degrees& degrees = m_setup.degrees;
        m_block = LayerBlock::Experts;
        add(Work::Norm, m_now);
        // If the ranks of tp cut the same experts for the same tokens, they wrap the experts as they wrap an MLP.
        // Otherwise each of them routes only its own tokens.
        const bool wraps = degrees.etp == degrees.tp && (degrees.ep == 1 || m_between.held == Held::Whole);
        move(wraps ? planOf(Held::Columns).input : Held::Rows);
        const LayerTensor routed = m_now;
        LayerStep& router =
            add(Work::Router, {routed.held, degrees.etp, routed.rows * m_sizes.activeExperts, routed.columns});
        router.weight = {Held::Whole, 1, m_sizes.hidden, m_experts};
        router.operations = 2 * routed.rows * router.weight->elements();
        exchange(Work::Dispatch, degrees.ep);
        if (!wraps)
            move(planOf(Held::Columns).input);
        feedForward(m_sizes.expertWidth);
        if (!wraps)
            move(Held::Rows);
        exchange(Work::Return, 1);
        add(Work::Combine, {m_now.held, routed.parts, routed.rows, routed.columns});
        move(m_between.held);
        add(Work::Add, m_now);
    }

    /// The gather of sequence parallelism that gave this block its input, unless the layer has kept that input.
    const LayerStep* gatherToRepeat(LayerBlock block) const
    {
        if (m_between.held != Held::Rows
            || keepsSequenceGathers(m_setup, *m_setup.habits, m_kind.isRecomputed ? 0 : m_kind.again))
            return nullptr;
        const auto first = std::ranges::find_if(
            m_steps, [&](const LayerStep& step) { return step.block == block && step.work == Work::Activations; });
        return first->collective == StepKind::AllGather ? &*first : nullptr;
    }

    /// Adds the backward pass of a step. `hasTerms` says whether the gradient still has to be added up along tp.
    void reverse(const LayerStep& step, bool& hasTerms, std::vector<LayerStep>& steps) const
    {
        // Every term of a sum has the gradient of the whole sum.
        const auto gradientOf = [&](LayerTensor tensor) {
            if (tensor.held == Held::Terms || tensor.held == Held::Whole)
                tensor.held = hasTerms ? Held::Terms : Held::Whole;
            return tensor;
        };
        if (step.work == Work::Ring) {
            // Attention needs the keys again. Their gradients then travel home.
            LayerStep home = step;
            home.work = Work::RingGradients;
            home.before = step.after.as(Held::Terms);
            home.after = step.before;
            send(home, step.axis, step.group, Held::Terms, Held::Rows);
            if (step.collective)
                steps.insert(steps.end() - 1, {step, home});
            return;
        }
        LayerStep back = step;
        back.before = gradientOf(step.after);
        if (step.weight && step.weight->held == Held::Columns) {
            hasTerms = planOf(Held::Columns).inputGradient == Held::Terms;
            if (const LayerStep* gather = gatherToRepeat(step.block))
                steps.emplace_back(*gather).work = Work::SavedInput;
        }
        hasTerms = hasTerms && step.work != Work::Activations;
        back.after = gradientOf(step.before);
        if (step.work == Work::Activations)
            send(back, step.axis, step.group, back.before.held, back.after.held);
        // A frozen weight has no gradient of its own.
        back.operations *= step.weight && m_setup.adapters ? 1 : 2;
        if (isWork(back))
            steps.push_back(back);
    }

    const Setup& m_setup;
    LayerKind m_kind;
    const LayerSizes& m_sizes;
    double m_experts;
    /// The activations between two blocks, and those at the end of the steps so far.
    LayerTensor m_between;
    LayerTensor m_now;
    LayerBlock m_block = LayerBlock::Attention;
    std::vector<LayerStep> m_steps;
};

} // namespace

SubAxis groupOf(TrafficAxis axis, const Degrees& degrees)
{
    const auto& [dp, cp, tp, pp, ep, op, etp] = degrees;
    const std::array<SubAxis, 5> groups{{{1, tp}, {tp, cp}, {etp, ep}, {tp, dp * cp}, {tp * cp * dp, pp}}};
    return groups[static_cast<std::size_t>(axis)];
}

LayerPasses activationSteps(const TrainedModel& model, const Setup& setup, LayerKind kind,
                            const ParameterCounts& counts)
{
    const LayerWalk walk(model, setup, kind, counts);
    return {walk.forward(), walk.backward()};
}

void forEachWeightStep(const Setup& setup, const StageStates& states, const ZeroShards& shards,
                       const ParameterShares& shares, const std::function<void(const LayerStep&, bool)>& visit)
{
    const Degrees& degrees = setup.degrees;
    const Index zero = states.likeZero;
    const double passes = real(setup.schedule.passes());
    const double gradient = states.perParameter[Role::Gradient];
    const double reductions = zero < 2 || states.addsWholeGradients ? 1 : passes;
    for (const bool ofExperts : {false, true}) {
        const auto send = [&](bool backward, Work work, SubAxis group, Held to, double count, double bytes,
                              double runs) {
            if (group.size <= 1 || count <= 0)
                return;
            const Held from = work == Work::Gradients ? Held::Terms : Held::Rows;
            const LayerTensor whole{Held::Whole, group.size, count, 1};
            visit({.work = work,
                   .block = ofExperts ? LayerBlock::ExpertWeights : LayerBlock::DenseWeights,
                   .before = whole.as(from),
                   .after = whole.as(to),
                   .collective = collectiveBetween(from, to),
                   .axis = TrafficAxis::Dp,
                   .group = group,
                   .elementBytes = bytes,
                   .runs = runs},
                  backward);
        };
        const double all = shares.all[ofExperts ? 1 : 0];
        const double trained = shares.trained[ofExperts ? 1 : 0];
        const SubAxis replicas =
            ofExperts ? SubAxis{degrees.ep * degrees.etp, degrees.expertReplicas()} : groupOf(TrafficAxis::Dp, degrees);
        const Index sharded = ofExperts ? shards.experts : shards.dense;
        const SubAxis within{replicas.stride, zero > 0 ? sharded : 1};
        const SubAxis across{within.stride * within.size, replicas.size / within.size};
        if (zero == 3) {
            const double gathers = states.keepsGathered && degrees.pp > 1 ? 1 : passes;
            send(false, Work::Weights, within, Held::Whole, all, states.gatheredBytes, gathers);
            send(true, Work::Weights, within, Held::Whole, states.keepsGathered ? 0 : all, states.gatheredBytes,
                 gathers);
        }
        send(true, Work::Weights, replicas, Held::Whole, ofExperts ? 0 : shares.gatheredAgain, states.gatheredBytes,
             passes);
        send(true, Work::Gradients, within, Held::Rows, trained, gradient, reductions);
        send(true, Work::Gradients, across, Held::Whole, trained / real(within.size), gradient, 1);
        // With ZeRO 1 and 2, only the weights that were updated are gathered. MindSpore gathers them before it uses
        // them.
        if (zero < 3)
            send(setup.zero.has_value(), setup.zero ? Work::NewWeights : Work::Weights, within, Held::Whole, trained,
                 states.perParameter[Role::Weight], 1);
    }
}

} // namespace shardscope
