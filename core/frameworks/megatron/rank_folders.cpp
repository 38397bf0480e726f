#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/weight_header.h"
#include "core/frameworks/megatron/readers.h"
#include "core/frameworks/numbered_name.h"
#include "core/frameworks/torch_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace shardscope::megatron {
namespace {

using pytorch::Fields;
using pytorch::SavedFile;

constexpr std::string_view layersName = "decoder.layers.";
constexpr std::string_view rankFileName = "model_optim_rng.pt";

void takeArguments(BlockCheckpoint& checkpoint, const Fields& top)
{
    for (const Fields arguments(top.find("args")); const auto& [name, value] : arguments.all) {
        if (value.kind() == PickleValue::Kind::Integer)
            checkpoint.arguments.emplace(name, value.integer());
    }
}

/// One rank's tile of one weight.
struct Tile {
    /// torch_dist's name, below the layer if there is one.
    std::string name;
    /// Counted within its chunk and its rank. -1 for none.
    Index layer = -1;
    Index expert = -1;
    Index chunk = 0;
    ArchivedTensor saved;
};

/// Takes the number that follows `mark` out of the name. -1 if there is none.
Index takeNumber(std::string& name, std::string_view mark, std::string_view replacement)
{
    const std::size_t at = name.find(mark);
    const std::string_view digits =
        at == std::string::npos ? "" : leadingDigits(std::string_view(name).substr(at + mark.size()));
    const std::optional<Index> number = numberOf(digits);
    if (!number || *number >= limits::entries)
        return -1;
    name.replace(at, mark.size() + digits.size(), replacement);
    return *number;
}

Tile tileOf(std::string name, Index chunk, const ArchivedTensor& saved)
{
    Tile tile{
        .layer = name.starts_with(layersName) ? takeNumber(name, layersName, "") : -1, .chunk = chunk, .saved = saved};
    name.erase(0, tile.layer >= 0 ? 1 : 0);
    tile.expert = takeNumber(name, "experts.local_experts.", "experts.experts");
    // Transformer Engine's grouped experts have their numbers at the end.
    for (const char* part : {".weight", ".bias"}) {
        if (tile.expert >= 0 || !name.starts_with("mlp.experts.linear_"))
            break;
        tile.expert = takeNumber(name, part, part);
        if (tile.expert >= 0)
            name.insert(std::string_view("mlp.").size(), "experts.");
    }
    for (const auto& [own, fused] :
         {std::pair<std::string_view, std::string_view>("input_layernorm.", "self_attention.linear_qkv.layer_norm_"),
          {"pre_mlp_layernorm.", "mlp.linear_fc1.layer_norm_"}}) {
        if (name.starts_with(own))
            name.replace(0, own.size(), fused);
    }
    tile.name = std::move(name);
    return tile;
}

enum class Cut : std::uint8_t { Whole, Rows, Halves, Columns, Unknown };

/// The first row whose text is in the name decides.
Cut cutOf(std::string_view name, bool gated)
{
    const Cut first = gated ? Cut::Halves : Cut::Rows;
    for (const auto& [part, cut] : {std::pair("norm", Cut::Whole),
                                    {"router.", Cut::Whole},
                                    {"position_embeddings", Cut::Whole},
                                    {"linear_proj.bias", Cut::Whole},
                                    {"linear_fc2.bias", Cut::Whole},
                                    {"gate_weight", Cut::Whole},
                                    {"word_embeddings.weight", Cut::Rows},
                                    {"output_layer.weight", Cut::Rows},
                                    {"linear_qkv.", Cut::Rows},
                                    {"linear_fc1.", first},
                                    {"linear_proj.weight", Cut::Columns},
                                    {"linear_fc2.weight", Cut::Columns}}) {
        if (name.find(part) != std::string_view::npos)
            return cut;
    }
    return Cut::Unknown;
}

struct RankFile {
    Index tensorRank = 0;
    Index stage = 0;
    Index expertRank = 0;
    std::int32_t place = -1;
    std::vector<Tile> tiles;
};

class RankReader {
public:
    RankReader(BlockCheckpoint& checkpoint, const ReadContext& context)
        : m_checkpoint(checkpoint)
        , m_context(context)
    {
    }

    void read()
    {
        readJob();
        for (Index at = 0; at < m_checkpoint.devices; ++at) {
            m_context.progress.report("Reading headers", static_cast<double>(at),
                                      static_cast<double>(m_checkpoint.devices));
            RankFile rank{at % m_tp, at / m_tp / m_ep, at / m_tp % m_ep};
            const Path folder =
                m_checkpoint.path
                / fmt::format("mp_rank_{:02}{}{}", rank.tensorRank, m_pp > 1 ? fmt::format("_{:03}", rank.stage) : "",
                              m_ep > 1 ? fmt::format("_{:03}", rank.expertRank) : "");
            m_checkpoint.stamps[folder] = stampOf(folder);
            if (m_checkpoint.tryReading(folder / rankFileName, [&] { readRank(folder / rankFileName, rank); }))
                m_ranks.push_back(std::move(rank));
        }
        for (const Path& folder : m_folders) {
            if (!m_checkpoint.stamps.contains(folder))
                m_checkpoint.findings.add(
                    {.code = "ranks-beyond-devices",
                     .file = folder.string(),
                     .message = fmt::format("is no rank of a job with tp {}, pp {} and ep {}", m_tp, m_pp, m_ep),
                     .remedy = "It is probably left over from another job. Move it out of the folder."});
        }
        numberLayers();
        for (const RankFile& rank : m_ranks) {
            for (const Tile& tile : rank.tiles)
                addTile(rank, tile);
        }
    }

private:
    Index argument(std::string_view name, Index usual) const
    {
        const auto found = m_checkpoint.arguments.find(name);
        return found == m_checkpoint.arguments.end() ? usual : found->second;
    }

    /// Only the arguments say what the numbers in a folder's name mean.
    void readJob()
    {
        for (const Path& entry : m_context.files) {
            if (std::ranges::any_of(
                    rankPatterns, [&](std::string_view pattern) { return numbersInName(entry, pattern).has_value(); }))
                m_folders.push_back(entry);
        }
        std::optional<InputError> failure;
        for (const Path& folder : m_folders) {
            try {
                if (const Path path = folder / rankFileName; m_checkpoint.arguments.empty())
                    namingFile(path, [&] { takeArguments(m_checkpoint, Fields(SavedFile(path).root())); });
            } catch (const InputError& error) {
                failure = failure.value_or(error);
            }
        }
        m_tp = argument("tensor_model_parallel_size", 0);
        m_pp = argument("pipeline_model_parallel_size", 1);
        m_ep = argument("expert_model_parallel_size", 1);
        m_etp = argument("expert_tensor_parallel_size", m_tp);
        // More ranks than this cannot all be named as missing.
        const Index most = std::min(limits::devices, 4096 + 2 * std::ssize(m_folders));
        if (std::min({m_tp, m_pp, m_ep, m_etp}) < 1 || std::max({m_tp, m_pp, m_ep}) > most || m_tp * m_pp * m_ep > most)
            throw failure.value_or(fileError(m_checkpoint.path, "metadata-missing",
                                             "has no file whose args give the job's degrees",
                                             "Restore the files, or go back to an earlier checkpoint."));
        if (m_tp % m_etp != 0)
            throw fileError(m_checkpoint.path, "format-unsupported",
                            "cuts its experts over more ranks than its other weights",
                            "Save the checkpoint with --ckpt-format torch_dist.");
        m_checkpoint.devices = m_tp * m_pp * m_ep;
        m_checkpoint.arrangement = fmt::format("Megatron with tp {}, pp {} and ep {}", m_tp, m_pp, m_ep);
    }

    void readRank(const Path& path, RankFile& rank)
    {
        SavedFile file(path);
        const Fields top(file.root());
        const Index iteration = top.numberOr("iteration", -1);
        if (m_iteration.value_or(iteration) != iteration)
            throw InputError("rank-file-foreign",
                             fmt::format("is from iteration {}, but the files before it are from iteration {}",
                                         iteration, *m_iteration),
                             "Restore the right file, or go back to an earlier checkpoint.");
        m_iteration = iteration;
        for (const auto& [key, value] : top.all) {
            const std::optional<Index> chunk = key.starts_with("model") ? numberOf(key.substr(5)) : std::nullopt;
            if (key != "model" && !(chunk < limits::layers && chunk)) {
                m_checkpoint.otherEntries.emplace_back(key);
                continue;
            }
            std::vector<std::string> others;
            for (const auto& [name, saved] : file.tensorsIn(value, others)) {
                if (name.starts_with("language_model."))
                    throw InputError(
                        "format-unsupported", "holds a legacy model of Megatron, which is not read",
                        "Convert it to a model of Megatron Core with Megatron's tools/checkpoint/convert.py.");
                // The last stage has a copy of a tied embedding.
                if (!name.ends_with("_extra_state")
                    && (name != "output_layer.weight" || argument("untie_embeddings_and_output_weights", 1) != 0))
                    rank.tiles.push_back(tileOf(name, chunk.value_or(0), saved));
            }
        }
        if (rank.tiles.empty())
            throw InputError("file-wrong-kind", "holds no model");
        rank.place = file.addTo(m_checkpoint);
    }

    /// The layers run through all stages of the first chunk, and then through those of the next.
    void numberLayers()
    {
        std::map<std::pair<Index, Index>, Index> counts;
        std::set<Index> stages;
        Index chunks = 1;
        for (const RankFile& rank : m_ranks) {
            stages.insert(rank.stage);
            for (const Tile& tile : rank.tiles) {
                Index& count = counts[{tile.chunk, rank.stage}];
                count = std::max(count, tile.layer + 1);
                chunks = std::max(chunks, tile.chunk + 1);
                m_localExperts = std::max(m_localExperts, tile.expert + 1);
            }
        }
        Index known = 0;
        for (const auto& [part, count] : counts)
            known += count;
        // A stage whose files are all lost is taken to have its share of the remaining layers.
        const Index lostParts = (m_pp - std::ssize(stages)) * chunks;
        const Index lostEach =
            std::clamp<Index>(argument("num_layers", known) - known, 0, limits::layers) / std::max<Index>(1, lostParts);
        for (Index part = 0; part < chunks * m_pp; ++part) {
            const std::pair key(part / m_pp, part % m_pp);
            m_firstLayers[key] = m_layers;
            m_layers += stages.contains(key.second) ? counts[key] : lostEach;
        }
        if (lostParts == 0 && known != argument("num_layers", known))
            throw fileError(m_checkpoint.path, "ranks-disagree",
                            fmt::format("has {} in its files, but the job had {}", countText(known, "layer"),
                                        argument("num_layers", 0)),
                            "Check that all files are from one save.");
        // As in torch_dist, layers are stacked only if all have the same weights.
        std::map<std::string_view, std::set<Index>> layersWith;
        for (const RankFile& rank : m_ranks) {
            for (const Tile& tile : rank.tiles) {
                if (tile.layer >= 0)
                    layersWith[tile.name].insert(m_firstLayers[{tile.chunk, rank.stage}] + tile.layer);
            }
        }
        m_stacks =
            std::ranges::all_of(layersWith, [&](const auto& entry) { return std::ssize(entry.second) == known; });
    }

    void addTile(const RankFile& rank, const Tile& tile)
    {
        const Index parts = tile.expert >= 0 ? m_etp : m_tp;
        const Index part = rank.tensorRank % parts;
        const Cut cut =
            parts == 1 ? Cut::Whole : cutOf(tile.name, argument("swiglu", 0) + argument("quick_geglu", 0) != 0);
        const Index layer = m_firstLayers[{tile.chunk, rank.stage}] + tile.layer;
        SavedSlice slice =
            pytorch::sliceOf(tile.saved, rank.place, (rank.stage * m_ep + rank.expertRank) * m_tp + rank.tensorRank);
        Shape shape = slice.sizes;
        const std::size_t own = cut == Cut::Columns ? 1 : 0;
        const bool isCut = cut != Cut::Whole && cut != Cut::Unknown && own < shape.size();
        if (isCut)
            shape[own] = checkedProduct(shape[own], parts);
        const auto stack = [&](Index count, Index place) {
            shape.insert(shape.begin(), count);
            slice.sizes.insert(slice.sizes.begin(), 1);
            slice.offsets.insert(slice.offsets.begin(), place);
            slice.strides.insert(slice.strides.begin(), slice.strides.empty() ? 0 : 1, 0);
        };
        if (tile.expert >= 0)
            stack(m_localExperts * m_ep, rank.expertRank * m_localExperts + tile.expert);
        std::string name = tile.name;
        if (tile.layer >= 0)
            name = fmt::format("{}{}{}", layersName, m_stacks ? "" : fmt::format("{}.", layer), tile.name);
        if (tile.layer >= 0 && m_stacks)
            stack(m_layers, layer);

        SavedTensor& tensor = m_checkpoint.addTensor(name, tile.saved.dtype, shape);
        const std::size_t dim = shape.size() - tile.saved.shape.size() + own;
        if (cut == Cut::Unknown
            || (cut == Cut::Halves && (!isCut || !slice.strides.empty() || slice.sizes[dim] % 2 != 0)))
            tensor.error = Finding{.code = "format-unsupported",
                                   .message = "the files do not say how tensor parallelism has cut this tensor",
                                   .remedy = "Save the checkpoint with --ckpt-format torch_dist, which does."};
        // A rank has its rows of the gate, and then its rows of the other half.
        const Index halves = cut == Cut::Halves && !tensor.error ? 2 : 1;
        for (Index half = 0; half < halves; ++half) {
            SavedSlice piece = slice;
            if (isCut) {
                piece.sizes[dim] /= halves;
                piece.offsets[dim] = (half * parts + part) * piece.sizes[dim];
            }
            piece.bytes.begin += half * slice.bytes.length() / halves;
            piece.bytes.end = piece.bytes.begin + slice.bytes.length() / halves;
            m_checkpoint.addSlice(tensor, std::move(piece));
        }
    }

    BlockCheckpoint& m_checkpoint;
    const ReadContext& m_context;
    std::vector<Path> m_folders;
    Index m_tp = 1;
    Index m_pp = 1;
    Index m_ep = 1;
    Index m_etp = 1;
    std::optional<Index> m_iteration;
    std::vector<RankFile> m_ranks;
    /// By chunk and stage.
    std::map<std::pair<Index, Index>, Index> m_firstLayers;
    Index m_layers = 0;
    Index m_localExperts = 0;
    bool m_stacks = true;
};

} // namespace

void readCommonFile(BlockCheckpoint& checkpoint)
{
    const Path path = checkpoint.path / "common.pt";
    if (stampOf(path) == FileStamp())
        return;
    // It stacks its layers into one tensor, which no mesh describes.
    checkpoint.arrangement = "Megatron's torch_dist";
    try {
        namingFile(path, [&] { takeArguments(checkpoint, Fields(SavedFile(path).root())); });
        checkpoint.stamps[path] = stampOf(path);
    } catch (InputError& error) {
        error.finding.severity = Severity::Warning;
        error.finding.message += ". So the job's arguments are unknown";
        checkpoint.findings.add(error.finding);
    }
}

void readRankFolders(BlockCheckpoint& checkpoint, const ReadContext& context)
{
    RankReader(checkpoint, context).read();
}

} // namespace shardscope::megatron
