#pragma once

#include "core/graph/outline.h"

namespace shardscope {

/// Where an outline's parts go on a plane, with data flowing downwards.
struct GraphGeometry {
    struct Box {
        double x = 0;
        double y = 0;
        double width = 0;
        double height = 0;
    };
    struct Point {
        double x = 0;
        double y = 0;
    };

    /// Parallel to the outline's lists. No two nodes overlap, and a frame holds its own and no others.
    std::vector<Box> nodes;
    std::vector<Box> frames;
    /// From the bottom of one node to the top of the other, by way of lanes that were kept free.
    std::vector<std::vector<Point>> links;
};

/// The room at the top of a frame, for its name.
inline constexpr double frameHeading = 26;

/// `sizes` has each node's width and height, and `headings` the least width of each frame.
GraphGeometry arrange(const Outline& outline, std::vector<GraphGeometry::Box> sizes,
                      const std::vector<double>& headings);

} // namespace shardscope
