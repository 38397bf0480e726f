#include "core/convert/output_record.h"

#include "core/base/text.h"
#include "core/checkpoint/reading.h"
#include "core/model/names.h"
#include "core/notation/notation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>

// A part may lack the source files that only other parts need. So nothing here depends on which files are there, apart
// from the samples, which parts merge.

namespace shardscope {
namespace {

constexpr Index sampledTensors = 96;
constexpr Index samplesOfTensor = 6;

std::uint32_t crcOf(std::string_view text, std::uint32_t before = 0)
{
    return crc32_z(before, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

Json optionsJson(const ConvertOptions& options, const ShardedModel& source)
{
    const auto prefix = std::ranges::find(source.arguments, "--strip-prefix");
    return {{"format", options.container == Container::Ckpt ? "ckpt" : "safetensors"},
            {"dtype", options.dtype ? Json(options.dtype->name) : Json()},
            {"weights_only", options.filter.weightsOnly},
            {"exclude", std::set(options.filter.globs.begin(), options.filter.globs.end())},
            {"strip_prefix", prefix == source.arguments.end() ? Json() : Json(*std::next(prefix))},
            {"allow", options.allowed}};
}

Json targetJson(const ShardedModel& target)
{
    std::map<const Layout*, std::string> texts;
    std::uint32_t crc = 0;
    for (const Parameter& parameter : target.parameters) {
        crc = crcOf(parameter.name, crc);
        for (const StageLayout& entry : parameter.stages) {
            const auto [text, isNew] = texts.try_emplace(entry.layout.get());
            if (isNew && entry.layout)
                text->second = layoutText(*entry.layout);
            crc = crcOf(fmt::format(" {} {}\n", entry.stage, text->second), crc);
        }
    }
    constexpr std::array forms{"ranks", "unified", "hf"};
    return {{"form", forms.at(static_cast<std::size_t>(outputFormOf(target)))},
            {"devices", target.devices()},
            {"stages", target.stages.count},
            {"tensors", target.parameters.size()},
            {"layouts", fmt::format("{:08x}", crc)}};
}

std::optional<RowOrder> rowOrderOf(const ShardedModel& source, const ShardedModel& target)
{
    if (!target.architecture || target.architecture->form != Form::Training)
        return std::nullopt;
    const Architecture& written = *target.architecture;
    if (written.hasTiledRows())
        return RowOrder{written[Setting::ContiguousQkv] != 0, written[Setting::InterleavedMlp] != 0, written.tiles,
                        written.expertTiles};
    const bool known = (source.architecture && source.architecture->form != Form::Training)
                       || (source.configuration && source.configuration->job) || source.checkpoint->recordedOrder();
    return known ? std::optional(RowOrder()) : std::nullopt;
}

/// The bytes of one element in hexadecimal. Empty if no file has it.
std::string sampleAt(const StoredTensor& tensor, Index position, OpenFiles& files)
{
    Region element(tensor.shape.size());
    for (std::size_t dim = tensor.shape.size(); dim-- > 0; position /= tensor.shape[dim])
        element[dim] = {{position % tensor.shape[dim], position % tensor.shape[dim] + 1}};
    for (const std::vector<StoredSlice>* slices : {&tensor.slices, &tensor.replicas}) {
        for (const StoredSlice& slice : *slices) {
            if (slice.file == nullptr || !overlaps(slice.region, element))
                continue;
            std::vector<unsigned char> bytes(tensor.dtype.bytes);
            readSlice(tensor, slice, element, {reinterpret_cast<char*>(bytes.data()), bytes.size()}, files);
            return fmt::format("{:02x}", fmt::join(bytes, ""));
        }
    }
    return {};
}

std::vector<std::string> samplesOf(const StoredTensor& tensor, OpenFiles& files)
{
    std::vector<std::string> samples{fmt::format("{}{}", tensor.dtype.name, listText(tensor.shape))};
    const Index elements = checkedProduct(tensor.shape);
    const Index count = std::min(elements, samplesOfTensor);
    for (Index sample = 0; sample < count; ++sample)
        samples.push_back(
            sampleAt(tensor, static_cast<Index>(Total{elements - 1} * sample / std::max<Index>(1, count - 1)), files));
    return samples;
}

/// The names decide which tensors are sampled. The few outside the layers have a share of their own, because some jobs
/// train only those.
void sampleSource(Record& record, const ConvertPlan& plan, const ShardedModel& target)
{
    std::array<std::vector<const Parameter*>, 2> kinds;
    for (const Parameter& parameter : target.parameters) {
        if (parameter.role == Role::Weight && !isKnownState(parameter.name))
            kinds.at(layerOfName(parameter.name) ? 1 : 0).push_back(&parameter);
    }
    const Checkpoint& checkpoint = *plan.source->checkpoint;
    OpenFiles files;
    for (const std::vector<const Parameter*>& weights : kinds) {
        for (const Parameter* weight : weights) {
            if (crcOf(weight->name) % (std::ssize(weights) / sampledTensors + 1) != 0)
                continue;
            const std::string name = plan.mapping(weight->name).front().source;
            try {
                if (checkpoint.holds(name))
                    record.samples[name] = samplesOf(checkpoint.locate(name), files);
            } catch (const InputError&) { // NOLINT(bugprone-empty-catch): the part that needs the tensor reports that
            }
        }
    }
}

} // namespace

Record recordOf(const ConvertPlan& plan, const ShardedModel& target)
{
    const ShardedModel& source = *plan.source;
    Record record{.options = optionsJson(plan.options, source),
                  .target = targetJson(target),
                  .rowOrder = rowOrderOf(source, target),
                  .doubts = plan.options.allowed};
    for (const WeightOutput& file : plan.output.weightFiles)
        record.weightFiles.insert(file.name.string());
    for (const SmallOutput& file : plan.output.smallFiles)
        record.otherFiles.insert(file.name.string());
    if (std::ranges::count(plan.result.findings, "shape-unconfirmed", &Finding::code) > 0)
        record.doubts.insert("shape-unconfirmed");
    if (const Record* earlier = source.checkpoint->record.get())
        record.doubts.insert(earlier->doubts.begin(), earlier->doubts.end());
    sampleSource(record, plan, target);
    // Reading it back replaces bytes that are not UTF-8, as in the record of an earlier part.
    return parseRecord(recordText(record));
}

} // namespace shardscope
