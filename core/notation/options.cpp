#include "core/notation/options.h"

#include "core/base/text.h"
#include "core/layout/digits.h"
#include "core/notation/notations.h"
#include "core/notation/tiles.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardscope::notation {
namespace {

std::vector<SubAxis> readAxes(Reading& reading)
{
    std::vector<SubAxis> axes;
    reading.in.oneOrList([&] { axes.push_back(readNamedAxis(reading)); });
    return axes;
}

void readShardStep(Reading& reading)
{
    reading.options.shardStep = reading.in.integer();
}

struct Option {
    std::string_view key;
    void (*read)(Reading&);
};

constexpr auto knownOptions = std::to_array<Option>({
    {"opt_shard_size", readOptimizerShards},
    {"opt_weight_shard_size", readOptimizerShards},
    {"opt_shard_axes", readOptimizerShards},
    {"opt_shard_step", readShardStep},
    {"opt_weight_shard_step", readShardStep},
    {"field", [](Reading& reading) { reading.options.field = reading.in.integer(); }},
    {"param_split_shape", [](Reading& reading) { reading.options.splitRows = reading.in.integers(); }},
    {"partial", [](Reading& reading) { reading.options.partialAxes = readAxes(reading); }},
    {"reduction", [](Reading& reading) { reading.options.reduction = reading.reduction(); }},
});

const Option* findOption(std::string_view key)
{
    const auto found = std::ranges::find(knownOptions, lowerCase(key), &Option::key);
    return found == knownOptions.end() ? nullptr : &*found;
}

Layout shardedAlong(const Layout& layout, const std::vector<SubAxis>& axes)
{
    if (axes.empty())
        return layout;
    if (layout.tensorRank() == 0)
        throw InputError("opt-shard-invalid", "optimizer sharding cuts dimension 0, which a scalar does not have");
    std::vector<Cuts> dims = layout.dims();
    for (const SubAxis& axis : axes)
        dims[0].push_back({.axis = axis, .byOptimizer = true});
    return {layout.mesh(), std::move(dims), layout.partialAxes(), layout.reduction()};
}

Layout shardedBySize(const Layout& layout, Index size, std::optional<Index> step)
{
    if (layout.written()) {
        MindSporeLayout written = layout.written()->withOptimizerShards(size);
        if (step) {
            written.optShardSize = size;
            written.optShardStep = *step;
        }
        return resolve(written, layout.mesh());
    }
    // The replicas decide where MindSpore cuts, so ask about a vector that has the same ones.
    const Layout sharded = resolve(vectorAlong(layout.mesh(), usedAxes(layout)).withOptimizerShards(size));
    if (!sharded.mesh().inRankOrder())
        throw InputError("opt-shard-invalid",
                         fmt::format("no axes of this mesh cut the replicas into {} optimizer shards", size),
                         "Name the axes instead of a size.");
    std::vector<SubAxis> axes;
    for (const Cut& cut : sharded.dims()[0]) {
        if (cut.byOptimizer)
            axes.push_back(cut.axis);
    }
    return shardedAlong(layout, axes);
}

} // namespace

bool isOptionKey(std::string_view key)
{
    return findOption(key) != nullptr;
}

void readOption(Reading& reading, std::string_view key)
{
    findOption(key)->read(reading);
}

void readOptions(Reading& reading)
{
    Scanner& in = reading.in;
    std::set<const Option*> seen;
    for (in.take(","); const Option* option = findOption(in.word()); in.take(",")) {
        if (!seen.insert(option).second)
            in.fail(in.offset(), fmt::format("{} is given twice", option->key));
        in.takeWord(option->key);
        in.expect("=");
        option->read(reading);
    }
}

void readOptimizerShards(Reading& reading)
{
    Scanner& in = reading.in;
    Options& options = reading.options;
    const std::size_t offset = in.offset();
    if (options.shardSize || !options.shardAxes.empty())
        in.fail(offset, "optimizer sharding is given twice");
    if (in.atInteger()) {
        options.shardSize = in.integer();
        if (*options.shardSize < -1)
            in.fail(offset, "the optimizer shard size must be positive, or -1 for all replicas");
    } else if (in.takeWord("all")) {
        options.shardSize = -1;
    } else if (in.takeWord("none")) {
        options.shardSize = 0;
    } else {
        options.shardAxes = readAxes(reading);
    }
}

Layout withOptions(Layout layout, const Options& options)
{
    if (options.field != 0 || !options.splitRows.empty()) {
        if (!layout.written())
            throw InputError("text-invalid", "field and param_split_shape belong to MindSpore's layouts",
                             "In named axes, write even(tp, bands=2) or sizes(tp, [3, 5]).");
        MindSporeLayout written = *layout.written();
        written.field = options.field;
        written.splitRows = options.splitRows;
        layout = resolve(written, layout.mesh());
    }
    if (!options.partialAxes.empty() || options.reduction) {
        std::vector<SubAxis> partial = layout.partialAxes();
        partial.insert(partial.end(), options.partialAxes.begin(), options.partialAxes.end());
        layout = Layout(layout.mesh(), layout.dims(), partial, options.reduction.value_or(layout.reduction()));
    }
    if (options.shardSize)
        return shardedBySize(layout, *options.shardSize, options.shardStep);
    Layout sharded = shardedAlong(layout, options.shardAxes);
    if (layout.written() && !options.shardAxes.empty()) {
        Layout asMindSpore = shardedBySize(layout, groupSize(options.shardAxes), options.shardStep);
        if (sameOwners(sharded, asMindSpore))
            return asMindSpore;
    }
    return sharded;
}

Index shardSizeOf(const MindSporeLayout& written)
{
    return written.optShardStep == 0 ? 0 : written.optShardSize;
}

std::string optionsText(const MindSporeLayout& written)
{
    std::string text;
    if (written.field != 0)
        text += fmt::format(" field={}", written.field);
    if (!written.splitRows.empty())
        text += fmt::format(" param_split_shape=[{}]", fmt::join(written.splitRows, ", "));
    if (shardSizeOf(written) != 0 && written != written.withOptimizerShards(written.optShardSize))
        text += fmt::format(" opt_shard_step={}", written.optShardStep);
    return text;
}

} // namespace shardscope::notation
