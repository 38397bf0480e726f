#include "core/report/layer_report.h"

#include "core/base/text.h"
#include "core/plan/timing.h"
#include "core/report/model_text.h"
#include "core/report/training_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

struct WorkWords {
    /// For a collective, what it carries.
    std::string_view name;
    std::string_view forward;
    /// Empty if the forward sentence holds.
    std::string_view backward;
};

constexpr std::string_view opensBackward = "It finds the gradients of the weight and of the input. With a split "
                                           "weight, each rank gets one term of the latter.";
constexpr std::string_view closesBackward =
    "Each rank finds the gradients of its own slices of the weight and of the input. Nothing is sent.";

/// In the order of Work.
constexpr auto workWords = std::to_array<WorkWords>({
    {"Norm", "It scales each token by itself, so a rank needs only its own tokens.", {}},
    {"Q, K, V", "It makes the queries, the keys and the values. Each rank of tp makes those of its own heads.",
     opensBackward},
    {"Attention",
     "Queries times keys gives a score for each pair of tokens. Softmax turns the scores into shares, which mix the "
     "values. No head needs another.",
     "It finds the gradients of the queries, the keys and the values, through the softmax. No head needs another."},
    {"Output", "It sums over all heads. A rank that has only some heads gets one term of the result.", closesBackward},
    {"Gate, up", "It widens each token to the inner units. Each rank of tp makes its own units.", opensBackward},
    {"SwiGLU",
     "This function is not linear, so it needs finished values, and not terms of a sum. It treats each unit alone, so "
     "nothing is sent.",
     "It treats each unit alone, so nothing is sent."},
    {"Down", "It sums over all inner units. A rank that has only some units gets one term of the result.",
     closesBackward},
    {"Router", "It picks the experts for each token, and copies the token once for each of them.",
     "It adds up the gradients of each token's copies."},
    {"Combine", "It adds up the results of each token's experts, with the router's weights.",
     "It hands each token's gradient to each of its experts."},
    {"Add", "It adds the block's result to the block's input.",
     "The gradient goes both through the block and past it."},
    {"activations", {}, {}},
    {"the input, again",
     "The layer kept only this rank's tokens, to save memory. The weight's gradient needs all of them again.",
     {}},
    {"dispatch", "Each copy of a token goes to the rank that has its expert. The weights stay where they are.",
     "The gradients go back from the experts to the ranks of their tokens."},
    {"return", "Each result goes back to the rank that its token came from.",
     "The gradients go to the ranks of their experts."},
    {"keys and values",
     "Each rank passes a block of keys and values to the next rank in the ring. Meanwhile it attends to the block that "
     "it has.",
     {}},
    {"their gradients",
     "The gradients of the keys and values go round the ring too, and are added up on their way home.",
     {}},
    {"weights", "Each rank stores one share of the layer's weights. It borrows the other shares before it computes.",
     "The borrowed weights were freed after the forward pass, so they are gathered again."},
    {"gradients", "Each rank has the gradients of its own examples. The ranks add them up.", {}},
    {"new weights", "Each rank has updated its own share of the weights, and hands it to the others.", {}},
});

constexpr auto blockTitles =
    std::to_array<std::string_view>({"Attention", "MLP", "Experts", "Shared expert", "Weights", "Experts' weights"});
constexpr auto blockKeys =
    std::to_array<std::string_view>({"attention", "mlp", "experts", "shared", "weights", "expert-weights"});

const WorkWords& wordsOf(Work work)
{
    return workWords[static_cast<std::size_t>(work)];
}

Index wholeNumber(double number)
{
    return std::max<Index>(1, std::llround(std::ceil(number)));
}

std::string tensorSentence(const LayerStep& step)
{
    const Index ranks = step.group.size;
    if (step.collective == StepKind::AllGather)
        return fmt::format("Each of {} ranks has some of the tokens. Afterwards each has all of them.", ranks);
    return fmt::format("Each of {} ranks has one term of a sum. They add the terms up, and each keeps {}.", ranks,
                       step.collective == StepKind::AllReduce ? "the whole sum"
                                                              : fractionText(1, ranks) + " of the tokens");
}

std::string rateText(double gigabytes)
{
    return fmt::format("{} GB/s", wholeText(gigabytes));
}

} // namespace

std::string_view titleOf(LayerBlock block)
{
    return blockTitles[static_cast<std::size_t>(block)];
}

std::string shapeText(const LayerTensor& tensor)
{
    if (tensor.columns == 1)
        return parametersText(tensor.rows);
    return fmt::format("{}×{}", wholeNumber(tensor.rows), wholeNumber(tensor.columns));
}

LayerReport::LayerReport(const TrainedModel& model, const StepEstimate& step, const LayerEstimate& layer, bool backward)
    : m_model(model)
    , m_step(step)
    , m_layer(layer)
    , m_backward(backward)
{
}

std::string LayerReport::title() const
{
    return fmt::format("Layer {}, {}", m_layer.layer, m_backward ? "backward" : "forward");
}

std::string LayerReport::timeText() const
{
    const double share = pass().waiting() / pass().seconds;
    return secondsText(pass().seconds)
           + (share < 0.0005 ? ", with no waiting" : fmt::format(", of which {} is waiting", percentText(share)));
}

std::string LayerReport::overlapText() const
{
    std::vector<std::string> sentences;
    for (const TrafficAxis axis : trafficAxes) {
        double onLink = 0;
        double end = 0;
        double beside = 0;
        bool overlaps = false;
        for (const TimedStep& step : pass().steps) {
            const bool isOwn = step.collective && step.axis == axis;
            onLink += isOwn ? step.seconds : 0;
            end = isOwn ? step.end() : end;
            overlaps = overlaps || (isOwn && step.overlaps);
            beside += step.work == Work::Attention ? step.seconds : 0;
        }
        const std::string_view name = trafficAxisNames[static_cast<std::size_t>(axis)];
        const bool isHidden = axis == TrafficAxis::Cp ? onLink <= beside : end <= pass().steps.back().reached;
        if (onLink > 0 && !overlaps)
            sentences.push_back(fmt::format("Computing waits for {}.", name));
        else if (onLink > 0)
            sentences.push_back(fmt::format(
                "{} {} behind {}.", axis == TrafficAxis::Cp ? "The ring" : "dp's traffic for a neighbouring layer",
                isHidden ? "hides" : "is too slow to hide", axis == TrafficAxis::Cp ? "attention" : "this one"));
    }
    return sentences.empty() ? "Nothing is sent in this pass." : fmt::format("{}", fmt::join(sentences, " "));
}

std::string LayerReport::ratesText() const
{
    const Cluster& cluster = m_step.cluster;
    return fmt::format("Rates: {} of {} TFLOP/s, {} of {} in a host, and {} of {} between hosts.",
                       percentText(efficiency::products), wholeText(cluster.compute),
                       percentText(efficiency::withinHost), rateText(cluster.hostSpeed),
                       percentText(efficiency::betweenHosts), rateText(cluster.networkSpeed));
}

std::vector<std::string> LayerReport::notes() const
{
    std::vector<std::string> all;
    if (degrees().tp > 1 && ((!sizes().cutsAttention && !sizes().isGpt) || sizes().wholeWidth > 0))
        all.emplace_back(
            "The family's own plan leaves some weights whole. This layer is cut as Megatron would cut it.");
    if (sizes().latent > 0)
        all.emplace_back("The products of latent attention are counted as one.");
    if (m_layer.kind.hasExperts)
        all.emplace_back("Every expert is taken to get equally many tokens.");
    if (m_step.stages[m_layer.stage].time.launching > 0)
        all.emplace_back("The layer is so quick that the device also waits for Python. The step's time counts that.");
    return all;
}

std::string LayerReport::nameOf(const LayerStep& step) const
{
    if (step.collective)
        return std::string(plainNameOf(*step.collective));
    if (!sizes().gated && (step.work == Work::Up || step.work == Work::Activation))
        return step.work == Work::Up ? "Up" : "Activation";
    return std::string(wordsOf(step.work).name);
}

std::string LayerReport::axisOf(const LayerStep& step) const
{
    if (step.axis == TrafficAxis::Tp && step.group.size != degrees().tp)
        return "etp";
    return std::string(trafficAxisNames[static_cast<std::size_t>(step.axis)]);
}

std::string LayerReport::cargoOf(const LayerStep& step) const
{
    if (step.work == Work::Activations && m_backward && !step.isRepeated)
        return "gradients";
    return step.collective ? std::string(wordsOf(step.work).name) : "";
}

std::string LayerReport::keyOf(std::size_t index) const
{
    const auto plainKeyOf = [&](const TimedStep& step) {
        const bool isExchange = step.work == Work::Dispatch || step.work == Work::Return;
        const std::string name = isExchange ? cargoOf(step) : replacedText(lowerCase(nameOf(step)), ", ", "-");
        return fmt::format("{}{}/{}", step.isRepeated ? "again/" : "", blockKeys[static_cast<std::size_t>(step.block)],
                           name);
    };
    const std::string key = plainKeyOf(pass().steps[index]);
    const auto earlier = std::ranges::count(std::span(pass().steps).first(index), key, plainKeyOf);
    return earlier == 0 ? key : fmt::format("{}-{}", key, earlier + 1);
}

std::string LayerReport::heldText(const LayerStep& step, bool after) const
{
    const LayerTensor& tensor = after ? step.after : step.before;
    const bool isSplit = tensor.parts > 1;
    if (isSplit && tensor.held == Held::Terms)
        return countText(tensor.parts, "term");
    if (step.axis == TrafficAxis::Dp)
        return tensor.held == Held::Rows ? "one share" : "whole";
    if (tensor.held != Held::Columns && tensor.expertRanks > 1)
        return "by experts";
    if (tensor.held != Held::Columns)
        return (isSplit && tensor.held == Held::Rows) || degrees().cp > 1 ? "by tokens" : "whole";
    if (step.block != LayerBlock::Attention)
        return wholeText(tensor.columns) + " units";
    const double heads = sizes().heads / real(tensor.parts);
    if (tensor.columns * real(tensor.parts) == sizes().attended)
        return countText(wholeNumber(heads), "head");
    return fmt::format("{:g} q + {:g} kv heads", heads,
                       (sizes().latent > 0 ? sizes().heads : sizes().kvHeads) / real(tensor.parts));
}

std::string LayerReport::weightText(const LayerStep& step) const
{
    const bool isSplit = step.weight->parts > 1;
    const std::string_view way = step.weight->held == Held::Rows ? "by rows" : "by columns";
    if (step.block != LayerBlock::Experts || step.work == Work::Router)
        return fmt::format("weight, {}", isSplit ? way : "whole");
    const std::string experts = countText(m_model[Setting::Experts] / degrees().ep, "expert");
    return isSplit ? fmt::format("{}, {}", experts, way) : experts;
}

std::string LayerReport::sentenceOf(const TimedStep& step) const
{
    const WorkWords& words = wordsOf(step.work);
    const bool isGradient = m_backward && !step.isRepeated && !words.backward.empty();
    std::string sentence(isGradient ? words.backward : words.forward);
    if (step.work == Work::Activations)
        sentence = tensorSentence(step);
    if (step.work == Work::Gradients && step.collective == StepKind::ReduceScatter)
        sentence += " Each keeps only its own share.";
    return (step.isRepeated ? "Its result was not kept, so it runs again. " : "") + sentence;
}

void LayerReport::addCost(Facts& facts, const TimedStep& step) const
{
    const Cluster rates = reachedRates(m_step.cluster);
    const std::string seconds = secondsText(step.seconds);
    if (!step.collective) {
        facts.value("Takes", step.operations > 0 ? fmt::format("{:.3g} TFLOP ÷ {} TFLOP/s = {}", step.operations / 1e12,
                                                               wholeText(rates.compute), seconds)
                                                 : fmt::format("{} ÷ {} = {}", roundedBytes(step.memoryBytes),
                                                               rateText(rates.memorySpeed), seconds));
        return;
    }
    const LayerTensor& larger = step.before.elements() > step.after.elements() ? step.before : step.after;
    facts.value("Each receives",
                fmt::format("{}{} × {} × {:g} B = {}", step.collective == StepKind::AllReduce ? "2 × " : "",
                            fractionText(step.group.size - 1, step.group.size),
                            replacedText(shapeText(larger), "×", " × "), step.elementBytes,
                            roundedBytes(step.received())));
    const double latency = rates.transferSeconds(step.messages(), 0, 0);
    facts.value(step.farShare > 0 ? "Takes, across hosts" : "Takes, in a host",
                fmt::format("{} ÷ {} + {} = {}", roundedBytes(step.received()),
                            rateText(step.received() / (step.seconds - latency) / 1e9), secondsText(latency), seconds));
    if (step.runs < real(m_step.setup.schedule.passes()))
        facts.value("Runs", "once in a step, not in every micro-batch");
}

Facts LayerReport::factsOf(const TimedStep& step) const
{
    Facts facts{.title = nameOf(step),
                .aside = step.collective ? fmt::format("{}, over {}", cargoOf(step), axisOf(step))
                                         : std::string(titleOf(step.block))};
    if (facts.aside == facts.title)
        facts.aside.clear();
    facts.paragraph(sentenceOf(step));
    addCost(facts, step);
    if (step.work != Work::Activations || m_backward)
        return facts;
    const auto mirrors = [&](const TimedStep& back) {
        return back.work == step.work && back.block == step.block && back.group == step.group && !back.isRepeated
               && back.after.rows == step.before.rows && back.before.rows != step.before.rows;
    };
    const auto mirror = std::ranges::find_if(m_layer.backward.steps, mirrors);
    return facts.value("In the backward pass", mirror == m_layer.backward.steps.end()
                                                   ? "nothing is sent here"
                                                   : lowerCase(plainNameOf(*mirror->collective)));
}

Table LayerReport::table() const
{
    std::vector<std::vector<std::string>> rows;
    for (const TimedStep& step : pass().steps) {
        const std::string cargo = cargoOf(step);
        rows.push_back({std::string(titleOf(step.block)) + (step.isRepeated ? ", again" : ""),
                        nameOf(step) + (cargo.empty() ? "" : ": " + cargo), heldText(step, true), shapeText(step.after),
                        step.collective ? axisOf(step) : "", step.collective ? roundedBytes(step.received()) : "",
                        secondsText(step.seconds)});
    }
    return tableOf({"Block", "Step", "Result", "On one device", "Axis", "Receives", "Takes"}, std::move(rows));
}

std::optional<ProductText> LayerReport::productOf(const LayerStep& step) const
{
    const Index tokens = wholeNumber(step.before.rows);
    if (step.work == Work::Attention)
        return ProductText{"Q[heads_tp, tokens, d] * K[heads_tp, d, keys] -> Scores[heads_tp, tokens, keys]",
                           fmt::format("tp={}", degrees().tp),
                           fmt::format("heads={}, tokens={}, d={}, keys={}", wholeNumber(sizes().heads), tokens,
                                       wholeNumber(sizes().queries / sizes().heads), m_step.setup.sequence)};
    if (!step.weight)
        return std::nullopt;
    const LayerTensor& weight = *step.weight;
    const LayerTensor whole = weight.as(Held::Whole);
    const Held between = m_step.setup.sequenceShards() > 1 && tokens % weight.parts == 0 ? Held::Rows : Held::Whole;
    const bool closes = weight.held == Held::Rows;
    const Held result = weight.held == Held::Columns ? Held::Columns : between;
    return ProductText{linearProductText(closes ? Held::Columns : between, weight.held, result, "tp"),
                       fmt::format("tp={}", weight.parts),
                       fmt::format("tokens={}, in={}, out={}", tokens, wholeNumber(whole.rows),
                                   ceilDiv(wholeNumber(whole.columns), weight.parts) * weight.parts)};
}

PlanRequest LayerReport::changeOf(const LayerStep& step) const
{
    const Index ranks = step.group.size;
    const Mesh mesh({{axisOf(step), ranks}});
    const auto divisible = [&](double length) { return ceilDiv(wholeNumber(length), ranks) * ranks; };
    if (step.axis == TrafficAxis::Ep) {
        const auto cutAt = [&](std::size_t dim) {
            std::vector<Cuts> dims(3);
            dims[dim] = {{.axis = mesh.subAxis(0)}};
            return Layout(mesh, dims);
        };
        const Index experts = m_model[Setting::Experts];
        const bool leaves = step.after.expertRanks > 1;
        return {.from = cutAt(leaves ? 1 : 0),
                .to = cutAt(leaves ? 0 : 1),
                .shape = Shape{experts, ranks * wholeNumber(step.before.rows / real(experts)),
                               wholeNumber(step.before.columns)},
                .names = {"experts", "tokens", "features"},
                .planner = Planner::Collective};
    }
    const LayerTensor whole = step.before.as(Held::Whole);
    const bool isFlat = step.axis == TrafficAxis::Dp;
    return {.from = layoutOf(step.before.held, mesh),
            .to = layoutOf(step.after.held, mesh),
            .shape = isFlat ? Shape{ranks, divisible(whole.rows) / ranks}
                            : Shape{divisible(whole.rows), wholeNumber(whole.columns)},
            .names = isFlat ? DimNames{"shares", "parameters"} : DimNames{"tokens", "features"},
            .planner = Planner::Collective};
}

Sharding LayerReport::weightOf(const LayerStep& step) const
{
    const LayerTensor whole = step.weight->as(Held::Whole);
    const bool ofExperts = step.block == LayerBlock::Experts && step.work != Work::Router;
    const Index tp = step.work == Work::Router ? degrees().tp : whole.parts;
    const Mesh mesh(ofExperts ? std::vector<MeshAxis>{{"ep", degrees().ep}, {"etp", tp}}
                              : std::vector<MeshAxis>{{"tp", tp}});
    const auto cutIf = [&](Held wanted) {
        return step.weight->held == wanted ? Cuts{{.axis = {1, tp}, .rule = Cut::Rule::Ceiling}} : Cuts();
    };
    std::vector<Cuts> dims{cutIf(Held::Rows), cutIf(Held::Columns)};
    Shape shape{wholeNumber(whole.rows), wholeNumber(whole.columns)};
    for (std::size_t dim = 0; dim < dims.size(); ++dim) {
        if (!dims[dim].empty() && shape[dim] % tp == 0)
            dims[dim].front().rule = Cut::Rule::Even;
    }
    if (ofExperts) {
        dims.insert(dims.begin(), Cuts{{.axis = mesh.subAxis(0)}});
        shape.insert(shape.begin(), m_model[Setting::Experts]);
    }
    return {Layout(mesh, dims), shape};
}

} // namespace shardscope
