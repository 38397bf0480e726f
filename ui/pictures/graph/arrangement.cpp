#include "ui/pictures/graph/arrangement.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace shardscope {
namespace {

using Box = GraphGeometry::Box;
using Point = GraphGeometry::Point;

constexpr double rowGap = 20;
constexpr double columnGap = 16;
constexpr double laneWidth = 2;
constexpr double padding = 10;
/// Past this many, long links are drawn straight rather than given a lane in every row that they pass.
constexpr std::size_t mostLanes = 200'000;

/// The contents of one frame, in rows, by Sugiyama's method: assign rows, give long links a lane in each row that they
/// pass, order each row by its neighbours' places, and move items as near to their neighbours as the order allows.
class Level {
public:
    /// A link's end at the frame's top or bottom edge.
    static constexpr std::size_t edge = -1;

    std::size_t addItem(bool minor)
    {
        m_items.push_back({.minor = minor});
        return m_items.size() - 1;
    }

    Box& box(std::size_t item) { return m_items[item].box; }

    /// Links with the same `origin` share their lanes.
    std::size_t addLink(std::size_t from, std::size_t to, std::size_t origin)
    {
        m_links.push_back({.from = from, .to = to, .origin = origin});
        return m_links.size() - 1;
    }

    /// Returns the size of the contents.
    Box arrange(std::size_t& lanesLeft)
    {
        assignRows();
        for (Link& link : m_links)
            route(link, lanesLeft);
        for (std::size_t item = 0; item < m_items.size(); ++item)
            m_rows[m_items[item].row].push_back(item);
        constexpr int orderingSweeps = 4;
        constexpr int settlingSweeps = 9;
        for (std::vector<std::size_t>& row : m_rows)
            settle(row, false, false, false);
        for (int sweep = 0; sweep < orderingSweeps + settlingSweeps; ++sweep) {
            const bool down = sweep % 2 == 1;
            const bool both = sweep > orderingSweeps + 2;
            for (std::size_t index = 0; index < m_rows.size(); ++index)
                settle(m_rows[down ? index : m_rows.size() - 1 - index], down || both, !down || both,
                       sweep < orderingSweeps);
        }
        return stackRows();
    }

    /// A link moves sideways only between rows. Where it enters its last row, x is left for the next point to decide.
    void appendLanes(std::vector<Point>& path, std::size_t link, Point origin) const
    {
        if (m_links[link].from != edge)
            path.push_back({path.back().x, origin.y + m_spans[m_items[m_links[link].from].row].second});
        for (const std::size_t lane : m_links[link].lanes) {
            const Box& place = m_items[lane].box;
            path.push_back({origin.x + place.x, origin.y + place.y});
            path.push_back({origin.x + place.x, origin.y + place.y + place.height});
        }
        if (m_links[link].to != edge)
            path.push_back({std::nan(""), origin.y + m_spans[m_items[m_links[link].to].row].first});
    }

private:
    struct Item {
        /// Until the rows are stacked, x is its centre.
        Box box;
        /// A parameter and what hangs on it give way to the main flow.
        bool minor = false;
        bool lane = false;
        std::size_t row = 0;
        std::vector<std::size_t> above;
        std::vector<std::size_t> below;
    };
    struct Link {
        std::size_t from = 0;
        std::size_t to = 0;
        std::size_t origin = 0;
        std::vector<std::size_t> lanes;
    };

    /// As late as possible, so that a parameter sits just above its user. Closed cells can form a cycle; the earliest
    /// item of one is then taken as if it were ready.
    void assignRows()
    {
        std::vector<std::vector<std::size_t>> users(m_items.size());
        std::vector<std::size_t> waiting(m_items.size());
        for (const Link& link : m_links) {
            if (link.from != edge && link.to != edge) {
                users[link.from].push_back(link.to);
                ++waiting[link.to];
            }
        }
        std::vector<std::size_t> order;
        std::vector<bool> taken(m_items.size());
        const auto take = [&](std::size_t item) {
            taken[item] = true;
            order.push_back(item);
        };
        for (std::size_t item = 0; item < m_items.size(); ++item) {
            if (waiting[item] == 0)
                take(item);
        }
        for (std::size_t next = 0, earliest = 0; next < m_items.size(); ++next) {
            for (; next == order.size(); ++earliest) {
                if (!taken[earliest])
                    take(earliest);
            }
            std::erase_if(users[order[next]], [&](std::size_t user) { return bool(taken[user]); });
            for (const std::size_t user : users[order[next]]) {
                m_items[user].row = std::max(m_items[user].row, m_items[order[next]].row + 1);
                if (--waiting[user] == 0)
                    take(user);
            }
        }
        for (auto item = order.rbegin(); item != order.rend(); ++item) {
            std::size_t limit = edge;
            for (const std::size_t user : users[*item]) {
                // A gradient's sum leads nowhere, and follows its parameter down.
                if (!m_items[user].minor || !users[user].empty())
                    limit = std::min(limit, m_items[user].row);
            }
            m_items[*item].row = limit == edge ? m_items[*item].row : limit - 1;
        }
        std::size_t rows = 0;
        for (const std::size_t item : order) {
            for (const std::size_t user : users[item])
                m_items[user].row = std::max(m_items[user].row, m_items[item].row + 1);
            rows = std::max(rows, m_items[item].row + 1);
        }
        m_rows.resize(rows);
    }

    void join(std::size_t upper, std::size_t lower)
    {
        if (upper != edge && lower != edge && m_joined.emplace(upper, lower).second) {
            m_items[upper].below.push_back(lower);
            m_items[lower].above.push_back(upper);
        }
    }

    void route(Link& link, std::size_t& lanesLeft)
    {
        const std::size_t first = link.from == edge ? 0 : m_items[link.from].row + 1;
        const std::size_t end = link.to == edge ? m_rows.size() : m_items[link.to].row;
        if (end < first || end - first > lanesLeft)
            return;
        lanesLeft -= end - first;
        std::size_t previous = link.from;
        for (std::size_t row = first; row < end; ++row) {
            const auto [lane, fresh] = m_lanes.emplace(std::pair(link.origin, row), m_items.size());
            if (fresh)
                m_items.push_back({.box = {.width = laneWidth}, .lane = true, .row = row});
            join(previous, lane->second);
            link.lanes.push_back(previous = lane->second);
        }
        join(previous, link.to);
    }

    /// The places that keep the row's order and gaps and are nearest, in least squares, to the neighbours' mean.
    void settle(std::vector<std::size_t>& row, bool byAbove, bool byBelow, bool reorder)
    {
        struct Wish {
            double sum = 0;
            double weight = 0;
            std::size_t first = 0;

            double place() const { return sum / weight; }
        };
        std::vector<Wish> wishes;
        for (const std::size_t index : row) {
            const Item& item = m_items[index];
            constexpr double inertia = 0.001;
            Wish wish{item.box.x * inertia, inertia, index};
            for (const auto& [used, neighbours] : {std::pair(byAbove, &item.above), std::pair(byBelow, &item.below)}) {
                if (used) {
                    for (const std::size_t other : *neighbours) {
                        const Item& neighbour = m_items[other];
                        const double weight =
                            item.minor || neighbour.minor ? 0.02 : (item.lane != neighbour.lane ? 0.1 : 1);
                        wish.sum += weight * neighbour.box.x;
                        wish.weight += weight;
                    }
                }
            }
            wishes.push_back(wish);
        }
        if (reorder)
            std::ranges::stable_sort(wishes, {}, &Wish::place);

        // With the gaps taken out the places must merely not decrease, so neighbours that disagree are pooled.
        std::vector<double> offsets;
        std::vector<Wish> pools;
        for (std::size_t index = 0; index < row.size(); ++index) {
            row[index] = wishes[index].first;
            offsets.push_back(
                index == 0 ? 0 : offsets.back() + (box(row[index - 1]).width + box(row[index]).width) / 2 + columnGap);
            Wish pool{wishes[index].sum - offsets.back() * wishes[index].weight, wishes[index].weight, index};
            for (; !pools.empty() && pools.back().place() > pool.place(); pools.pop_back())
                pool = {pools.back().sum + pool.sum, pools.back().weight + pool.weight, pools.back().first};
            pools.push_back(pool);
        }
        for (std::size_t index = row.size(); index-- > 0;) {
            box(row[index]).x = pools.back().place() + offsets[index];
            if (pools.back().first == index)
                pools.pop_back();
        }
    }

    Box stackRows()
    {
        double left = m_items.empty() ? 0 : m_items[0].box.x;
        for (const Item& item : m_items)
            left = std::min(left, item.box.x - item.box.width / 2);
        Box all;
        for (const std::vector<std::size_t>& row : m_rows) {
            double height = 0;
            for (const std::size_t item : row)
                height = std::max(height, box(item).height);
            const double top = all.height + (all.height > 0 ? rowGap : 0);
            for (const std::size_t item : row) {
                Box& own = box(item);
                own.height = m_items[item].lane ? height : own.height;
                own.x -= left + own.width / 2;
                own.y = top + (height - own.height) / 2;
                all.width = std::max(all.width, own.x + own.width);
            }
            all.height = top + height;
            m_spans.emplace_back(top, all.height);
        }
        return all;
    }

    std::vector<Item> m_items;
    std::vector<Link> m_links;
    std::vector<std::vector<std::size_t>> m_rows;
    /// Each row's top and bottom.
    std::vector<std::pair<double, double>> m_spans;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> m_lanes;
    std::set<std::pair<std::size_t, std::size_t>> m_joined;
};

/// An item of a frame's level.
struct Place {
    std::size_t frame = 0;
    std::size_t item = 0;
};

/// Links arrive spread along a node's top, on the side that they come from.
void endAt(std::vector<Point>& path, const Box& node)
{
    const double centre = node.x + node.width / 2;
    const double aside =
        std::ranges::find_if(path.rbegin(), path.rend(), [](const Point& point) { return !std::isnan(point.x); })->x
        - centre;
    path.push_back(
        {centre + (std::abs(aside) < node.width / 6 ? aside : std::clamp(aside / 3, -node.width / 3, node.width / 3)),
         node.y});
    for (std::size_t index = path.size() - 1; index-- > 0;)
        path[index].x = std::isnan(path[index].x) ? path[index + 1].x : path[index].x;
    // A stretch too short to see would only cramp the curve next to it.
    const auto close = [](const Point& a, const Point& b) { return a.x == b.x && std::abs(a.y - b.y) < 8; };
    const Point end = path.back();
    path.erase(std::ranges::unique(path, close).begin(), path.end());
    path.back() = end;
}

} // namespace

GraphGeometry arrange(const Outline& outline, std::vector<Box> sizes, const std::vector<double>& headings)
{
    const std::size_t frameCount = outline.frames.size();
    std::vector<Level> levels(frameCount);
    std::vector<Place> nodePlaces;
    std::vector<std::optional<Place>> framePlaces(frameCount);
    for (std::size_t node = 0; node < outline.nodes.size(); ++node) {
        const std::size_t own = outline.nodes[node].frame;
        nodePlaces.push_back({own, levels[own].addItem(outline.nodes[node].ofParameter)});
        levels[own].box(nodePlaces.back().item) = sizes[node];
        for (std::size_t frame = own; frame != 0 && !framePlaces[frame]; frame = outline.frames[frame].parent)
            framePlaces[frame] = {outline.frames[frame].parent, levels[outline.frames[frame].parent].addItem(false)};
    }

    // A link leaves its frames by their bottom edges, crosses the frame that holds both ends, and enters by the tops.
    std::vector<std::vector<Place>> legs;
    for (const Outline::Link& link : outline.links) {
        Place from = nodePlaces[link.from];
        Place to = nodePlaces[link.to];
        std::vector<Place> leaving;
        std::vector<Place> entering;
        while (from.frame != to.frame) {
            if (from.frame > to.frame) {
                leaving.push_back({from.frame, levels[from.frame].addLink(from.item, Level::edge, link.from)});
                from = *framePlaces[from.frame];
            } else {
                entering.push_back({to.frame, levels[to.frame].addLink(Level::edge, to.item, link.from)});
                to = *framePlaces[to.frame];
            }
        }
        leaving.push_back({from.frame, levels[from.frame].addLink(from.item, to.item, link.from)});
        leaving.insert(leaving.end(), entering.rbegin(), entering.rend());
        legs.push_back(std::move(leaving));
    }

    GraphGeometry result{.nodes = std::move(sizes), .frames = std::vector<Box>(frameCount)};
    std::vector<Point> origins(frameCount);
    std::size_t lanesLeft = mostLanes;
    for (std::size_t frame = frameCount; frame-- > 0;) {
        const Box contents = levels[frame].arrange(lanesLeft);
        Box& box = result.frames[frame] = contents;
        if (frame == 0)
            break;
        box = {.width = std::max(contents.width + 2 * padding, headings[frame]),
               .height = contents.height + frameHeading + 2 * padding};
        origins[frame] = {(box.width - contents.width) / 2, frameHeading + padding};
        levels[framePlaces[frame]->frame].box(framePlaces[frame]->item) = box;
    }
    const auto placed = [&](Place place) {
        Box box = levels[place.frame].box(place.item);
        box.x += origins[place.frame].x;
        box.y += origins[place.frame].y;
        return box;
    };
    for (std::size_t frame = 1; frame < frameCount; ++frame) {
        result.frames[frame] = placed(*framePlaces[frame]);
        origins[frame] = {origins[frame].x + result.frames[frame].x, origins[frame].y + result.frames[frame].y};
    }
    std::ranges::transform(nodePlaces, result.nodes.begin(), placed);
    for (std::size_t link = 0; link < legs.size(); ++link) {
        const Box& from = result.nodes[outline.links[link].from];
        const Box& to = result.nodes[outline.links[link].to];
        std::vector<Point>& path = result.links.emplace_back(1, Point{from.x + from.width / 2, from.y + from.height});
        for (const Place& leg : legs[link])
            levels[leg.frame].appendLanes(path, leg.item, origins[leg.frame]);
        endAt(path, to);
    }
    return result;
}

} // namespace shardscope
