#include "core/check/finite_weights.h"

#include "core/base/cast.h"
#include "core/base/text.h"
#include "core/base/workers.h"
#include "core/checkpoint/chunks.h"
#include "core/checkpoint/reading.h"
#include "core/model/finding_list.h"
#include "core/model/saved_values.h"

#include <fmt/format.h>

#include <cmath>

namespace shardscope {
namespace {

struct NotFinite {
    Index nans = 0;
    Index infinities = 0;
    /// The row-major number of the first of them.
    Index first = 0;
};

NotFinite countNotFinite(const StoredTensor& tensor, OpenFiles& files, ByteMeter& meter)
{
    const DType wide = parseDType("f64");
    NotFinite found;
    std::vector<char> buffer;
    std::vector<double> numbers;
    forEachChunk(tensor.shape, chunkElements(tensor), [&](const Chunk& chunk) {
        const std::span<char> values = atLeast(buffer, chunk.elements * tensor.dtype.bytes);
        readRegion(tensor, chunk.region, values, files);
        numbers.resize(chunk.elements);
        if (isCastable(tensor.dtype)) {
            castValues(values, tensor.dtype, {reinterpret_cast<char*>(numbers.data()), numbers.size() * sizeof(double)},
                       wide);
        } else {
            for (Index at = 0; at < chunk.elements; ++at)
                numbers[at] = elementValue(tensor.dtype, &values[at * tensor.dtype.bytes]);
        }
        for (Index at = 0; at < chunk.elements; ++at) {
            if (std::isfinite(numbers[at]))
                continue;
            found.first = found.nans + found.infinities == 0 ? chunk.first + at : found.first;
            ++(std::isnan(numbers[at]) ? found.nans : found.infinities);
        }
        meter.add(std::ssize(values));
    });
    return found;
}

} // namespace

CheckResult checkFiniteWeights(const ShardedModel& model, const Progress& progress)
{
    const Checkpoint& checkpoint = requireCheckpoint(model);
    std::vector<const Parameter*> weights;
    Total bytes = 0;
    for (const Parameter& parameter : model.parameters) {
        const std::optional<DType>& dtype = parameter.tensor.dtype;
        const std::optional<Shape>& shape = parameter.tensor.shape;
        if (parameter.role != Role::Weight || !checkpoint.holds(parameter.name) || (dtype && !isFloating(*dtype)))
            continue;
        weights.push_back(&parameter);
        bytes += dtype && shape ? Total{dtype->bytes} * checkedProduct(*shape) : 0;
    }
    ByteMeter meter(progress, "Reading weights", bytes);
    OpenFiles files;
    FindingList findings;
    std::vector<std::string> unread;
    for (const Parameter* weight : weights) {
        try {
            const StoredTensor tensor = locateTensor(model, weight->name);
            if (const NotFinite found = countNotFinite(tensor, files, meter); found.nans + found.infinities > 0)
                findings.addAlike(
                    {.code = "weights-not-finite",
                     .severity = Severity::Warning,
                     .file = checkpoint.path.string(),
                     .message = fmt::format("has weights with {} NaN and {}. The first is at {}",
                                            numberText(found.nans), countText(found.infinities, "infinite value"),
                                            listText(elementNumbered(found.first, tensor.shape))),
                     .remedy = "Unless the tensor is a mask, training has diverged. Go back to an earlier checkpoint."},
                    weight->name);
        } catch (const InputError&) {
            unread.push_back(weight->name); // checkModel() gives the reason
        }
    }
    CheckResult result{findings.take()};
    if (!unread.empty())
        result.notChecked.push_back(fmt::format("The values of {} that could not be read: {}.",
                                                countText(std::ssize(unread), "weight"), someOf(unread)));
    return result;
}

} // namespace shardscope
