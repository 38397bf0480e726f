#pragma once

#include "core/report/layer_report.h"
#include "ui/pictures/picture.h"
#include "ui/pictures/training/drawn_step.h"

namespace shardscope {

/// One pass through a layer, with what its pictures share. An item is the place of a step in the pass. The player's
/// time counts those steps.
class DrawnLayer {
public:
    /// The item of a step's weight is the step's own plus this.
    static constexpr Index firstWeight = 1000;

    /// Throws InputError.
    DrawnLayer(std::shared_ptr<const DrawnStep> step, std::optional<Index> layer, bool backward);
    DrawnLayer(const DrawnLayer&) = delete;
    DrawnLayer& operator=(const DrawnLayer&) = delete;

    const LayerEstimate& estimate() const { return m_layer; }
    const LayerReport& report() const { return m_report; }
    const std::vector<TimedStep>& steps() const { return m_report.pass().steps; }

    /// The step that is playing, or else the selected one.
    Index current(const View& view) const;
    /// The moment of the pass, in seconds.
    double momentAt(double time) const;
    std::optional<Index> stepWithKey(const std::string& key) const;
    /// The step that is explained until the user picks one.
    Index tellingStep() const;
    /// "tp · 60 MiB"
    QString trafficText(const LayerStep& step) const;
    Hit hitOf(Index item) const;
    std::optional<Index> neighbour(const QPoint& direction, const View& view) const;

private:
    std::shared_ptr<const DrawnStep> m_step;
    LayerEstimate m_layer;
    LayerReport m_report;
};

} // namespace shardscope
