#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/frameworks/deepspeed/flat_groups.h"
#include "core/frameworks/deepspeed/rank_checks.h"
#include "core/frameworks/deepspeed/readers.h"
#include "core/frameworks/numbered_name.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::deepspeed {
namespace {

/// The files of one tensor-parallel rank, by their data-parallel ranks.
struct TileFiles {
    std::map<Rank, Path> models;
    std::map<Rank, Path> optimizers;
    std::vector<Path> experts;
    /// ZeRO 3 has a model file for each rank.
    bool isStage3 = false;
};

std::map<Index, TileFiles> sortedFiles(std::span<const Path> files)
{
    std::map<Index, TileFiles> tiles;
    for (const Path& file : files) {
        std::optional<Shape> numbers = numbersInName(file, optimizerPattern);
        if (!numbers)
            numbers = numbersInName(file, bf16OptimizerPattern);
        if (numbers) {
            if (!tiles[numbers->back()].optimizers.emplace(numbers->rbegin()[1], file).second)
                throw fileError(file, "weights-ambiguous", "is one of two optimizer files for the same rank",
                                "Move the files of the other job away.");
        } else if (const auto ofModel = numbersInName(file, modelPattern)) {
            tiles[ofModel->back()].models.emplace(0, file);
        } else if (const auto ofRank = numbersInName(file, rankModelPattern)) {
            tiles[ofRank->back()].models[ofRank->front()] = file;
            tiles[ofRank->back()].isStage3 = true;
        } else if (const auto ofExpert = numbersInName(file, "layer_#_expert_#_mp_rank_#_model_states.pt")) {
            tiles[ofExpert->back()].experts.push_back(file);
        } else if (numbersInName(file, "layer_#-model_states.pt")
                   || numbersInName(file, "layer_#-model_#-model_states.pt")) {
            throw fileError(file, "format-unsupported", "is from DeepSpeed's pipeline engine, which is not read",
                            "Convert the checkpoint with DeepSpeed's ds_to_universal.py, and open its folder.");
        }
    }
    return tiles;
}

class ZeroReader {
public:
    ZeroReader(BlockCheckpoint& checkpoint, const ReadContext& context)
        : m_checkpoint(checkpoint)
        , m_progress(context.progress)
        , m_tiles(sortedFiles(context.files))
        , m_takesModule(numbersInName(context.given, modelPattern).has_value())
    {
    }

    void read()
    {
        if (isFolder(m_checkpoint.path / "zero") && !m_takesModule)
            return readUniversal();
        for (Index tile = 0; tile < (m_models.empty() ? 1 : m_models.front().tensorRanks); ++tile)
            m_models.push_back(firstModelOf(tile));
        if (std::ssize(m_tiles) > std::ssize(m_models))
            throw fileError(m_checkpoint.path, "weights-ambiguous",
                            fmt::format("has the files of {}, but the job had {}",
                                        countText(std::ssize(m_tiles), "tensor-parallel rank"), m_models.size()),
                            "Move the files of the other job away.");
        const bool hasMasters = !m_takesModule && !m_models.front().groups.empty();
        m_checkpoint.devices = m_models.front().dataRanks * std::ssize(m_models);
        m_checkpoint.provesFiles = true;
        m_checkpoint.arrangement = hasMasters ? "ZeRO" : "DeepSpeed's model file";
        if (hasMasters && !m_tiles[0].isStage3)
            m_checkpoint.narrowWeights = m_tiles[0].models.begin()->second;
        ZeroTensors tensors(m_checkpoint, m_models, hasMasters);
        for (Index tile = 0; tile < std::ssize(m_models); ++tile) {
            tensors.setTensorRank(tile);
            if (hasMasters)
                addMasterWeights(m_tiles[tile], m_models[tile], tensors);
            addModule(m_tiles[tile], m_models[tile], tensors);
        }
        addTies(tensors);
    }

private:
    ModelFile firstModelOf(Index tile)
    {
        const TileFiles& files = m_tiles[tile];
        if (files.models.empty())
            throw fileError(m_checkpoint.path, "metadata-missing",
                            fmt::format("has no mp_rank_{:02}_model_states.pt, so the names and shapes of its tensors "
                                        "are lost",
                                        tile),
                            "Restore that file, or go back to an earlier checkpoint.");
        const Path& path = files.models.begin()->second;
        return namingFile(path, [&] { return readModelFile(path, m_checkpoint); });
    }

    void addMasterWeights(const TileFiles& files, const ModelFile& model, ZeroTensors& tensors)
    {
        std::vector<std::optional<OptimizerFile>> ranks =
            readSoundRanks(files.optimizers, model.dataRanks, m_checkpoint, m_progress);
        if (files.optimizers.empty())
            reportLostFile(m_checkpoint, m_checkpoint.path, "rank-file-missing",
                           "has no optimizer files, which hold the f32 weights");
        const auto sound = std::ranges::find_if(ranks, [](const auto& file) { return file.has_value(); });
        if (sound == ranks.end())
            throw InputError(m_checkpoint.findings.take().front());
        if (((*sound)->stage == 3) != files.isStage3)
            throw fileError(m_checkpoint.path, "weights-ambiguous",
                            "has model files and optimizer files of different ZeRO stages",
                            "Move the files of the other job away.");
        m_checkpoint.devices = std::ssize(ranks) * std::ssize(m_models);
        m_checkpoint.arrangement =
            fmt::format("ZeRO {} on {}", (*sound)->stage, countText(m_checkpoint.devices, "rank"));
        addFlatGroups(model, ranks, tensors, m_checkpoint);
        if (files.isStage3)
            addFrozenRuns(files, model, std::ssize(ranks), tensors);
    }

    /// With ZeRO 3, each rank's model file has its run of each frozen weight.
    void addFrozenRuns(const TileFiles& files, const ModelFile& model, Index ranks, ZeroTensors& tensors)
    {
        const std::string tile = NumberedName(files.models.begin()->second).digits.back();
        for (Rank rank = 0; rank < ranks; ++rank) {
            m_progress.report("Reading headers", static_cast<double>(rank), static_cast<double>(ranks));
            const Path path = m_checkpoint.path / fmt::format("zero_pp_rank_{}_mp_rank_{}_model_states.pt", rank, tile);
            ModelFile other;
            const bool isFirst = rank == files.models.begin()->first;
            if (!isFirst)
                m_checkpoint.tryReading(path, [&] { other = readModelFile(path, m_checkpoint); });
            const ModelFile& own = isFirst ? model : other;
            for (std::size_t at = 0; at < model.frozen.size(); ++at) {
                const auto& [name, shape] = model.frozen[at];
                const Range run = runOfRank(torchElements(shape), ranks, rank);
                const ArchivedTensor* part = at < own.frozenParts.size() && own.frozenParts[at].first == name
                                                 ? &own.frozenParts[at].second
                                                 : nullptr;
                const bool fits =
                    part && part->strides.empty() && torchElements(part->shape) == ceilDiv(torchElements(shape), ranks);
                tensors.addRun(name, {}, shape,
                               at < model.frozenParts.size() ? model.frozenParts[at].second.dtype : parseDType("f32"),
                               {run, rank, own.place, fits ? part : nullptr});
            }
        }
    }

    /// What has no master weights: buffers, frozen weights, or without ZeRO everything.
    void addModule(const TileFiles& files, const ModelFile& model, ZeroTensors& tensors)
    {
        std::set<std::string_view> tied;
        for (const auto& [name, stored] : m_models.front().tied)
            tied.insert(name);
        for (const auto& [name, saved] : model.module) {
            if (tensors.has(name) || tied.contains(name))
                continue;
            if (files.isStage3 && !model.buffers.contains(name) && torchElements(saved.shape) == 0)
                m_checkpoint.otherEntries.push_back(name);
            else
                tensors.addWhole(name, {}, saved, model.place);
        }
        for (const Path& path : m_progress.over("Reading headers", files.experts)) {
            m_checkpoint.tryReading(path, [&] {
                pytorch::SavedFile file(path);
                pytorch::NamedTensors experts = file.tensorsIn(file.root(), m_checkpoint.otherEntries);
                std::erase_if(experts, [&](const auto& entry) { return tensors.has(entry.first); });
                for (const std::int32_t place = file.addTo(m_checkpoint); const auto& [name, saved] : experts)
                    tensors.addWhole(name, {}, saved, place);
            });
        }
    }

    void addTies(ZeroTensors& tensors) const
    {
        for (const auto& [name, stored] : m_models.front().tied)
            tensors.tie(name, stored);
    }

    /// Each tensor has a folder, with a file for the weight and for each kind of its state.
    void readUniversal()
    {
        const TileFiles& files = m_tiles[0];
        const ModelFile& model = m_models.emplace_back(files.models.empty() ? ModelFile() : firstModelOf(0));
        m_checkpoint.arrangement = "a universal checkpoint";
        m_checkpoint.provesFiles = true;
        ZeroTensors tensors(m_checkpoint, m_models, true);
        std::set<std::string> names;
        for (const Path& folder : listFolder(m_checkpoint.path / "zero").folders)
            names.insert(folder.filename().string());
        for (const NamedShapes& group : model.groups) {
            for (const auto& [name, shape] : group) {
                if (name.find('/') == std::string::npos && name.find(expertMark) == std::string::npos)
                    names.insert(name);
            }
        }
        for (const std::string& name : names) {
            m_progress.report("Reading headers", static_cast<double>(m_checkpoint.files.size()),
                              3.0 * static_cast<double>(names.size()));
            for (const std::string_view kind : {"", "exp_avg", "exp_avg_sq"}) {
                const Path path =
                    m_checkpoint.path / "zero" / name / fmt::format("{}.pt", kind.empty() ? "fp32" : kind);
                if (!kind.empty() && stampOf(path) == FileStamp())
                    continue;
                m_checkpoint.tryReading(path, [&] {
                    pytorch::SavedFile file(path);
                    const std::optional<PickleValue> inner = pytorch::Fields(file.root()).find("param");
                    const ArchivedTensor saved = file.tensorOf(inner.value_or(file.root()), name);
                    tensors.addWhole(name, kind, reshaped(saved, name), file.addTo(m_checkpoint));
                });
            }
        }
        m_checkpoint.stamps[m_checkpoint.path / "zero"] = stampOf(m_checkpoint.path / "zero");
        addUntrained(files, model, names, tensors);
        addTies(tensors);
    }

    /// A universal checkpoint of ZeRO 3 has flat tensors.
    ArchivedTensor reshaped(ArchivedTensor saved, const std::string& name) const
    {
        for (const NamedShapes& group : m_models.front().groups) {
            const auto listed = std::ranges::find(group, name, &NamedShapes::value_type::first);
            if (listed != group.end() && saved.strides.empty()
                && torchElements(listed->second) == torchElements(saved.shape))
                saved.shape = listed->second;
        }
        return saved;
    }

    /// A universal checkpoint leaves buffers and frozen weights in the model files.
    void addUntrained(const TileFiles& files, ModelFile model, const std::set<std::string>& trained,
                      ZeroTensors& tensors)
    {
        std::erase_if(model.module, [&](const auto& entry) { return trained.contains(entry.first); });
        const bool hasTiles =
            model.tensorRanks > 1 && std::ranges::any_of(model.module, [&](const auto& entry) {
                return !model.buffers.contains(entry.first) && !model.uncut.contains(entry.first)
                       && std::ranges::count(model.tied, entry.first, &std::pair<std::string, std::string>::first) == 0;
            });
        if (hasTiles)
            throw fileError(m_checkpoint.path, "format-unsupported",
                            "has frozen weights only as tiles of tensor parallelism",
                            "Open the ZeRO checkpoint from which this one was made.");
        if (files.isStage3 && !model.frozen.empty())
            addFrozenRuns(files, model, model.dataRanks, tensors);
        addModule(files, model, tensors);
    }

    BlockCheckpoint& m_checkpoint;
    const Progress& m_progress;
    std::map<Index, TileFiles> m_tiles;
    bool m_takesModule;
    /// The first model file of each tensor-parallel rank.
    std::vector<ModelFile> m_models;
};

} // namespace

void readZero(BlockCheckpoint& checkpoint, const ReadContext& context)
{
    ZeroReader(checkpoint, context).read();
}

} // namespace shardscope::deepspeed
