#include "core/plan/flights.h"

#include "core/plan/steps.h"

#include <algorithm>

namespace shardscope {

std::vector<Region> chunkOf(const Region& block, Index chunk, Index count)
{
    const Shape shape = shapeOf(block);
    const Index elements = elementsIn(block);
    const auto edge = [&](Index at) { return at * (elements / count) + std::min(at, elements % count); };
    std::vector<Region> parts;
    for (Index at = edge(chunk); at < edge(chunk + 1);) {
        // The largest box that begins here: whole in the inner dimensions, and a range in one more.
        Region places = wholeRegion(shape);
        Index stride = elements;
        Index taken = 1;
        for (std::size_t dim = 0; dim < shape.size(); ++dim) {
            stride /= shape[dim];
            const Index begin = at / stride % shape[dim];
            const Index length = at % stride == 0 ? std::min(shape[dim] - begin, (edge(chunk + 1) - at) / stride) : 0;
            places[dim] = {{begin, begin + std::max<Index>(1, length)}};
            if (length > 0) {
                taken = length * stride;
                break;
            }
        }
        parts.push_back(partAt(block, places));
        at += taken;
    }
    return parts;
}

Index elementsIn(std::span<const Region> parts)
{
    Index elements = 0;
    for (const Region& part : parts)
        elements += elementsIn(part);
    return elements;
}

std::vector<Flight> flightsTo(const Plan& plan, std::size_t step, const Sharding& before, const Sharding& after,
                              Rank receiver, std::span<const Rank> senders)
{
    const auto position = after.mesh().positionOf(receiver);
    if (!position)
        return {};
    const Region wanted = after.regionAt(*position);
    const Layout& source = plan.source.layout();
    const bool adds = groupSize(before.layout().partialAxes()) > groupSize(after.layout().partialAxes());
    const std::vector<SubAxis> axes = axesOf(plan.steps[step]);
    std::vector<Flight> flights;
    for (const Rank sender : senders) {
        const Position origin = *before.mesh().positionOf(sender);
        Flight flight{sender,
                      receiver,
                      {intersect(before.regionAt(origin), wanted)},
                      termsAt(source, before.layout(), origin),
                      adds};
        if (plan.steps[step].kind == StepKind::AllReduce) {
            flight.parts = chunkOf(wanted, indexAlong(axes, *position), groupSize(axes));
            flights.push_back({sender, receiver, chunkOf(wanted, indexAlong(axes, origin), groupSize(axes)),
                               termsAt(source, after.layout(), origin), false, 1});
        }
        flights.push_back(std::move(flight));
    }
    std::erase_if(flights, [](const Flight& flight) { return elementsIn(flight.parts) == 0; });
    std::ranges::stable_sort(flights, {}, &Flight::round);
    return flights;
}

} // namespace shardscope
