#include "core/check/value_distance.h"

#include "core/checkpoint/chunks.h"

#include <cmath>
#include <cstring>
#include <limits>

namespace shardscope {

ValueDistance distanceBetween(const MappedTensor& source, const StoredTensor& target, ByteMeter& meter)
{
    const Index width = target.dtype.bytes;
    ValueDistance distance{target.name, checkedProduct(target.shape)};
    OpenFiles files;
    std::vector<char> expected;
    std::vector<char> found;
    std::array<std::vector<char>, 2> copies;
    forEachChunk(target.shape, chunkElements(target), [&](const Chunk& chunk) {
        meter.add(0);
        source.read(chunk.region, atLeast(expected, chunk.elements * width), files);
        readRegion(target, chunk.region, atLeast(found, chunk.elements * width), files);
        for (const StoredSlice& replica : target.replicas) {
            if (replica.file == nullptr || !overlaps(replica.region, chunk.region))
                continue;
            const Region part = intersect(replica.region, chunk.region);
            for (std::vector<char>& copy : copies)
                copy.resize(elementsIn(part) * width);
            readSlice(target, replica, part, copies[0], files);
            gather(found, chunk.region, copies[1], part, width);
            distance.replicasAgree = distance.replicasAgree && copies[0] == copies[1];
        }
        for (Index at = 0; at < chunk.elements * width; at += width) {
            if (std::memcmp(&expected[at], &found[at], width) == 0)
                continue;
            const double gap =
                std::abs(elementValue(target.dtype, &expected[at]) - elementValue(target.dtype, &found[at]));
            distance.largest =
                std::isnan(gap) ? std::numeric_limits<double>::infinity() : std::max(distance.largest, gap);
            ++distance.differing;
        }
    });
    return distance;
}

} // namespace shardscope
