#pragma once

#include "core/product/product.h"
#include "core/report/facts.h"
#include "core/report/table.h"
#include "core/training/layer_estimate.h"

namespace shardscope {

/// One pass through one layer in words, as `layer` and the Layer page show it. It refers to its arguments.
class LayerReport {
public:
    LayerReport(const TrainedModel& model, const StepEstimate& step, const LayerEstimate& layer, bool backward);

    const TimedPass& pass() const { return m_layer.pass(m_backward); }
    bool isBackward() const { return m_backward; }
    const Degrees& degrees() const { return m_step.setup.degrees; }

    /// "Layer 0, forward"
    std::string title() const;
    /// "4.53 ms, of which 15% is waiting"
    std::string timeText() const;
    /// Which traffic is hidden, and which is not.
    std::string overlapText() const;
    std::string ratesText() const;
    /// What the picture simplifies for this model.
    std::vector<std::string> notes() const;
    Table table() const;

    /// "Q, K, V" or "All-gather"
    std::string nameOf(const LayerStep& step) const;
    /// "tp", or "etp" for the experts' own.
    std::string axisOf(const LayerStep& step) const;
    /// What a collective carries: "keys and values". Empty for computing.
    std::string cargoOf(const LayerStep& step) const;
    /// What a scene calls the step, such as "attention/reduce-scatter". It is unique within the pass.
    std::string keyOf(std::size_t index) const;
    Facts factsOf(const TimedStep& step) const;

    /// The layout of one end of a step: "by tokens", "16 heads" or "4 terms".
    std::string heldText(const LayerStep& step, bool after) const;
    std::string weightText(const LayerStep& step) const;

    // The same step for the other pages, at its real size.

    std::optional<ProductText> productOf(const LayerStep& step) const;
    /// The step must be a collective.
    PlanRequest changeOf(const LayerStep& step) const;
    /// The step must have a weight. Its dimensions are named "in" and "out", after "expert" for experts.
    Sharding weightOf(const LayerStep& step) const;

private:
    const LayerSizes& sizes() const { return m_layer.kind.hasExperts ? m_model.expertLayer : m_model.denseLayer; }
    std::string sentenceOf(const TimedStep& step) const;
    void addCost(Facts& facts, const TimedStep& step) const;

    const TrainedModel& m_model;
    const StepEstimate& m_step;
    const LayerEstimate& m_layer;
    bool m_backward;
};

std::string_view titleOf(LayerBlock block);
/// "2048×5120", or the count of a flat tensor.
std::string shapeText(const LayerTensor& tensor);

} // namespace shardscope
