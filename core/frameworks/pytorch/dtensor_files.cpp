#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/torch_archive.h"
#include "core/formats/weight_header.h"
#include "core/frameworks/pytorch/placements.h"
#include "core/frameworks/pytorch/readers.h"
#include "core/frameworks/torch_entries.h"
#include "core/frameworks/torch_file.h"
#include "core/layout/sharding.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace shardscope::pytorch {
namespace {

/// What the files say of a DTensor. It may live on a part of the job's mesh, which then differs from rank to rank.
struct Spec {
    std::vector<const Mesh*> meshes;
    std::vector<AxisPlacement> placements;
};

/// The lengths of the axes, and the ranks in row-major order. The three spellings are those of PyTorch up to 2.7,
/// of 2.10 and of 2.16.
std::pair<Shape, std::vector<Rank>> sizesAndRanks(PickleValue mesh, TorchArchive& archive, Rank writer)
{
    const auto numbersIn = [&](PickleValue value) {
        const std::optional<ArchivedTensor> tensor = archive.tensorOf(value);
        if (!tensor || torchElements(tensor->shape) > limits::devices)
            throw damagedFile("has a DeviceMesh without ranks");
        const std::string bytes = archive.bytesAt(tensor->bytes);
        std::vector<Rank> ranks(torchElements(tensor->shape));
        for (Index at = 0; at < std::ssize(ranks); ++at) {
            const Shape element = elementNumbered(at, tensor->shape);
            const Index place = tensor->strides.empty() ? at
                                                        : std::inner_product(element.begin(), element.end(),
                                                                             tensor->strides.begin(), Index{0});
            const double rank = elementValue(tensor->dtype, &bytes[place * tensor->dtype.bytes]);
            ranks[at] = rank >= 0 && rank < limits::devices ? static_cast<Rank>(rank) : -1;
        }
        return std::pair(tensor->shape, ranks);
    };
    const std::optional<PickleValue> layout = mesh.find("_layout");
    if (!layout)
        return numbersIn(mesh.at("mesh"));
    // A flattened axis has several factors, each with its stride in the rank map.
    Shape sizes;
    std::vector<SubAxis> factors;
    const std::optional<PickleValue> axes = layout->find("axes");
    const PickleValue shape = axes ? *axes : layout->at("shape");
    const PickleValue lengths = shape.kind() == PickleValue::Kind::Object ? shape.arguments()[0] : shape;
    const auto listOf = [](PickleValue value) {
        return value.kind() == PickleValue::Kind::Integer ? Shape{value.integer()} : value.integers();
    };
    for (Index axis = 0; axis < std::min(lengths.size(), limits::meshAxes + 1); ++axis) {
        const Shape own = listOf(axes ? lengths[axis].at("shape") : lengths[axis]);
        const Shape strides = listOf(axes ? lengths[axis].at("stride") : layout->at("stride")[axis]);
        sizes.push_back(torchElements(own));
        for (std::size_t at = 0; at < std::min(own.size(), strides.size()); ++at) {
            if (own[at] > 1)
                factors.push_back({std::clamp<Index>(strides[at], 1, limits::devices), own[at]});
        }
    }
    // A part of a mesh keeps the whole rank map. The writer's place in it says which part is meant.
    const std::vector<Rank> map = mesh.at("_flatten_rank_map").integers(limits::devices);
    const Index own = std::ranges::find(map, writer) - map.begin();
    if (Mesh::unnamed(sizes).size() > std::ssize(map))
        throw damagedFile("has a DeviceMesh with fewer ranks than its shape needs");
    std::vector<Rank> ranks = groupAlong(own == std::ssize(map) ? 0 : own, factors);
    for (Rank& rank : ranks)
        rank = rank >= 0 && rank < std::ssize(map) ? map[rank] : -1;
    return {sizes, ranks};
}

/// The same tiles on the job's mesh, if that has axes of the same names.
std::optional<Layout> onJobMesh(const Mesh& job, const Spec& spec, Index tensorRank)
{
    std::vector<AxisPlacement> placements(job.axes().size());
    for (std::size_t axis = 0; axis < spec.placements.size(); ++axis) {
        const auto found = std::ranges::find(job.axes(), spec.meshes[0]->axes()[axis]);
        if (found == job.axes().end())
            return std::nullopt;
        placements[found - job.axes().begin()] = spec.placements[axis];
    }
    return placedLayout(job, placements, tensorRank);
}

/// The tensor's meshes as one. Where there are several, a first axis counts them.
Mesh joinedMesh(const Spec& spec)
{
    std::vector<MeshAxis> axes = spec.meshes[0]->axes();
    if (spec.meshes.size() > 1)
        axes.insert(axes.begin(), {"replica", std::ssize(spec.meshes)});
    std::vector<Rank> order;
    for (const Mesh* mesh : spec.meshes) {
        for (Position position = 0; position < mesh->size(); ++position)
            order.push_back(mesh->rankAt(position));
    }
    return Mesh(axes, order);
}

class DTensorReader {
public:
    explicit DTensorReader(BlockCheckpoint& checkpoint)
        : m_checkpoint(checkpoint)
    {
    }

    void read(const Path& path, Rank rank)
    {
        SavedFile file(path);
        begin(file, rank);
        m_file = file.addTo(m_checkpoint);
        if (!isDictionary(file.root()))
            throw damagedFile("holds no dictionary of tensors");
        SavedEntries entries = entriesIn(file.root());
        m_parameters.clear();
        for (const auto& [name, value] : entries.tensors) {
            addTensor(name, value);
            if (isDTensor(value))
                m_parameters.push_back(name);
        }
        std::ranges::move(entries.others, std::back_inserter(m_checkpoint.otherEntries));
    }

    /// An optimizer numbers its parameters. False if they cannot be matched with the model's for certain, as with
    /// several groups, frozen weights, or FSDP1's flat pieces.
    bool readOptimizer(const Path& path, Rank rank)
    {
        SavedFile file(path);
        begin(file, rank);
        const Fields top(file.root());
        const std::optional<PickleValue> groups = top.find("param_groups");
        const std::optional<PickleValue> state = top.find("state");
        if (!groups || !state || groups->size() != 1 || !isDictionary(*state))
            return false;
        std::vector<std::string> names = m_parameters;
        const Index count = Fields((*groups)[0]).at("params").size();
        // A tied head is saved again, but is no parameter of its own.
        if (std::ssize(names) == count + 1 && names.back().ends_with("lm_head.weight"))
            names.pop_back();
        std::vector<std::pair<std::string, PickleValue>> moments;
        for (Index at = 0; at + 1 < state->size(); at += 2) {
            const Index number = (*state)[at].kind() == PickleValue::Kind::Integer ? (*state)[at].integer() : -1;
            if (std::ssize(names) != count || number < 0 || number >= count)
                return false;
            for (const Fields own((*state)[at + 1]); const auto& [kind, value] : own.all) {
                if (kind == "step")
                    continue;
                if (!isDTensor(value)
                    || value.arguments()[2][2].integers() != m_checkpoint.tensors.at(names[number]).shape)
                    return false;
                moments.emplace_back(fmt::format("optimizer.state.{}.{}", names[number], kind), value);
            }
        }
        m_file = file.addTo(m_checkpoint);
        for (const auto& [name, value] : moments)
            addTensor(name, value);
        return true;
    }

    /// Puts every tensor on a mesh of all ranks. In a pipeline that fails, and no tensor gets a layout.
    void stateLayouts()
    {
        const Index devices = m_checkpoint.devices;
        Mesh job({{"rank", devices}});
        for (const Mesh& mesh : m_meshes | std::views::values) {
            if (mesh.size() == devices && (job.axes()[0].name == "rank" || mesh.axes().size() > job.axes().size()))
                job = mesh;
        }
        std::vector<std::shared_ptr<const Layout>> distinct;
        std::vector<std::shared_ptr<const Layout>> layouts;
        for (const auto& [name, tensor] : m_checkpoint.tensors) {
            const Spec& spec = m_specs[name];
            std::optional<Layout> layout = onJobMesh(job, spec, std::ssize(tensor.shape));
            if (!spec.meshes.empty() && (!layout || !explains(*layout, tensor)))
                layout = onJobMesh(joinedMesh(spec), spec, std::ssize(tensor.shape));
            if (!layout || layout->mesh().size() != devices || !explains(*layout, tensor)
                || std::ssize(tensor.slices) + std::ssize(m_checkpoint.unreadable) < devices)
                return;
            const auto known = std::ranges::find_if(distinct, [&](const auto& each) { return *each == *layout; });
            layouts.push_back(known != distinct.end() ? *known
                                                      : distinct.emplace_back(std::make_shared<const Layout>(*layout)));
        }
        auto layout = layouts.begin();
        for (auto& [name, tensor] : m_checkpoint.tensors)
            tensor.layout = *layout++;
    }

private:
    static bool isDTensor(PickleValue value)
    {
        if (value.name().starts_with("_rebuild_parameter"))
            value = value.arguments()[0];
        return value.name() == "_rebuild_from_type_v2" && value.arguments()[1].name() == "DTensor";
    }

    void begin(SavedFile& file, Rank rank)
    {
        m_archive = &file.archive();
        m_rank = rank;
        m_ownMeshes.clear();
    }

    /// FSDP1 without a mesh cuts the rows over all ranks. A rank without rows has no shard.
    void addShardedTensor(const std::string& name, PickleValue arguments)
    {
        const PickleValue shards = arguments[3][0];
        const Shape shape = arguments[3][1].at("size").integers();
        SavedTensor& tensor = m_checkpoint.addTensor(name, torchType(arguments[2][1]), shape);
        const Mesh& mesh =
            m_meshes.try_emplace({}, std::vector<MeshAxis>{{"fsdp", m_checkpoint.devices}}).first->second;
        m_specs.try_emplace(name, Spec{{&mesh}, {shape.empty() ? AxisPlacement() : AxisPlacement{0}}});
        for (Index at = 0; at < shards.size(); ++at) {
            const std::optional<ArchivedTensor> local = m_archive->tensorOf(shards[at].at("tensor"));
            const PickleValue place = shards[at].at("metadata");
            if (!local || local->shape != place.at("shard_sizes").integers() || local->dtype != tensor.dtype)
                throw damagedFile(fmt::format("has a shard of {:.200} that does not fit its metadata", name));
            addSlice(tensor, place.at("shard_offsets").integers(), *local);
        }
        if (Shape none = shape; shards.size() == 0 && !shape.empty()) {
            Shape end(shape.size());
            end[0] = std::exchange(none[0], 0);
            addSlice(tensor, end, {tensor.dtype, none});
        }
    }

    void addTensor(const std::string& name, PickleValue value)
    {
        if (value.name().starts_with("_rebuild_parameter"))
            value = value.arguments()[0];
        if (const std::optional<ArchivedTensor> plain = m_archive->tensorOf(value))
            return addSlice(m_checkpoint.addTensor(name, plain->dtype, plain->shape), Shape(plain->shape.size()),
                            *plain);
        const bool derived = value.name() == "_rebuild_from_type_v2";
        const std::string_view type = (derived ? value.arguments()[1] : value).name();
        if (type == "DTensor")
            return addDTensor(name, value.arguments());
        if (type == "ShardedTensor" && derived)
            return addShardedTensor(name, value.arguments());
        throw InputError("format-unsupported",
                         fmt::format("holds {:.200} as a {:.80}, which is not read yet", name, type),
                         "Save the model with FSDP2, or with torch.distributed.checkpoint.");
    }

    void addSlice(SavedTensor& tensor, Shape offsets, const ArchivedTensor& local)
    {
        m_checkpoint.addSlice(tensor, {std::move(offsets), local.shape, m_file, static_cast<std::int32_t>(m_rank),
                                       SavedSlice::Packing::Values, local.bytes, local.strides});
    }

    static std::vector<AxisPlacement> placementsOf(const std::string& name, PickleValue spec)
    {
        const PickleValue list = spec.at("placements");
        std::vector<AxisPlacement> placements;
        for (Index at = 0; at < std::min(list.size(), limits::meshAxes + 1); ++at) {
            const std::string_view kind = list[at].name();
            if (kind != "Replicate" && kind != "Shard" && kind != "_StridedShard")
                throw InputError("format-unsupported",
                                 fmt::format("holds {:.200} with the placement {:.80}", name, kind),
                                 "Redistribute the tensor to Shard or Replicate before saving.");
            placements.push_back({kind == "Replicate" ? std::nullopt : std::optional(list[at].at("dim").integer()),
                                  kind == "_StridedShard" ? list[at].at("split_factor").integer() : 1});
        }
        takeShardOrder(placements, spec);
        return placements;
    }

    /// Since PyTorch 2.10, a spec lists for each dimension the axes in the order in which they cut it. Strided shards
    /// state that order themselves.
    static void takeShardOrder(std::vector<AxisPlacement>& placements, PickleValue spec)
    {
        const std::optional<PickleValue> order = spec.find("shard_order");
        if (!order || order->kind() != PickleValue::Kind::Sequence
            || std::ranges::any_of(placements, [](const AxisPlacement& each) { return each.splitFactor != 1; }))
            return;
        for (Index entry = 0; entry < std::min(order->size(), limits::tensorRank); ++entry) {
            const Shape axes = (*order)[entry].arguments()[1].integers();
            for (Index turn = 0; turn < std::ssize(axes); ++turn) {
                if (axes[turn] < 0 || axes[turn] >= std::ssize(placements))
                    throw damagedFile(fmt::format("has a shard order with the axis {}", axes[turn]));
                placements[axes[turn]].turn = turn;
            }
        }
    }

    const Mesh& meshOf(PickleValue value)
    {
        if (const auto known = m_ownMeshes.find(value); known != m_ownMeshes.end())
            return *known->second;
        const auto [sizes, ranks] = sizesAndRanks(value, *m_archive, m_rank);
        if (ranks.empty() || std::ranges::min(ranks) < 0 || std::ranges::max(ranks) >= m_checkpoint.devices)
            throw damagedFile(fmt::format("has a DeviceMesh with ranks outside its job of {}",
                                          countText(m_checkpoint.devices, "device")));
        std::vector<MeshAxis> axes = Mesh::unnamed(sizes).axes();
        const std::optional<PickleValue> names =
            value.find(value.find("_layout") ? "_mesh_dim_names" : "mesh_dim_names");
        std::string key;
        for (Index axis = 0; axis < std::ssize(axes); ++axis) {
            if (names && names->kind() == PickleValue::Kind::Sequence)
                axes[axis].name = (*names)[axis].text().substr(0, limits::nameBytes);
            key += fmt::format("{}={} ", axes[axis].name, axes[axis].size);
        }
        return *(m_ownMeshes[value] = &m_meshes.try_emplace({key, ranks}, axes, ranks).first->second);
    }

    void addDTensor(const std::string& name, PickleValue arguments)
    {
        const PickleValue fields = arguments[3];
        const std::optional<ArchivedTensor> local = m_archive->tensorOf(fields.at("_local_tensor"));
        if (!local)
            throw InputError("format-unsupported",
                             fmt::format("holds {:.200} as a DTensor of something else than a plain tensor", name));
        const Shape shape = arguments[2][2].integers();
        SavedTensor& tensor = m_checkpoint.addTensor(name, local->dtype, shape);
        const Mesh& mesh = meshOf(fields.at("_spec").at("mesh"));
        const std::vector<AxisPlacement> placements = placementsOf(name, fields.at("_spec"));
        const Layout layout = placedLayout(mesh, placements, std::ssize(shape));
        Spec& spec = m_specs.try_emplace(name, Spec{{&mesh}, placements}).first->second;
        if (std::ranges::count(spec.meshes, &mesh) == 0)
            spec.meshes.push_back(&mesh);
        const auto fail = [&](std::string message) {
            tensor.error = Finding{.code = "slice-shape-wrong",
                                   .message = std::move(message),
                                   .remedy = "Check that all files are from one save."};
        };
        if (spec.placements != placements || spec.meshes[0]->axes() != mesh.axes())
            return fail(fmt::format("rank {} has another layout for the tensor than the ranks before it", m_rank));
        const std::optional<Position> position = mesh.positionOf(m_rank);
        if (!position)
            return;
        Shape offsets;
        Region tile;
        for (const Index length : shape) {
            const Ranges& held = tile.emplace_back(layout.rangesAt(offsets.size(), length, *position));
            offsets.push_back(held.empty() ? length : held[0].begin);
            if (held.size() > 1)
                throw InputError("format-unsupported",
                                 fmt::format("holds {:.200} as a strided shard whose tile is not one block", name));
        }
        if (shapeOf(tile) == local->shape || (elementsIn(tile) == 0 && torchElements(local->shape) == 0))
            addSlice(tensor, offsets,
                     torchElements(local->shape) == 0 ? ArchivedTensor{local->dtype, shapeOf(tile)} : *local);
        else
            fail(fmt::format("rank {} holds {}, but its placements give it {} of {}", m_rank, listText(local->shape),
                             regionText(tile), listText(shape)));
    }

    BlockCheckpoint& m_checkpoint;
    std::map<std::string, Spec> m_specs;
    /// The DTensors of the model's last file, in its order.
    std::vector<std::string> m_parameters;
    std::map<std::pair<std::string, std::vector<Rank>>, Mesh> m_meshes;

    // Of the file that is being read.
    TorchArchive* m_archive = nullptr;
    Rank m_rank = 0;
    std::int32_t m_file = 0;
    std::map<PickleValue, const Mesh*> m_ownMeshes;
};

/// The weights do not need these files. So if any is lost or cannot be matched, all are left unread.
void readOptimizerFiles(BlockCheckpoint& checkpoint, DTensorReader& reader, const Progress& progress)
{
    const auto pathOf = [&](Rank rank) {
        return checkpoint.path / fmt::format("optim_world_size_{}_rank_{}.pt", checkpoint.devices, rank);
    };
    const std::size_t files = checkpoint.files.size();
    bool matched = true;
    for (Rank rank = 0; matched && rank < checkpoint.devices; ++rank) {
        progress.report("Reading headers", static_cast<double>(rank), static_cast<double>(checkpoint.devices));
        try {
            matched = stampOf(pathOf(rank)) != FileStamp()
                      && namingFile(pathOf(rank), [&] { return reader.readOptimizer(pathOf(rank), rank); });
        } catch (InputError& error) {
            error.finding.severity = Severity::Warning;
            error.finding.message += ". The optimizer state is left out";
            checkpoint.findings.add(error.finding);
            matched = false;
        }
    }
    if (matched)
        return;
    std::erase_if(checkpoint.tensors, [&](const auto& entry) {
        return entry.first.starts_with("optimizer.state.")
               && std::ranges::any_of(entry.second.slices, [&](const SavedSlice& slice) {
                      return slice.file >= static_cast<std::int32_t>(files);
                  });
    });
    for (const Path& file : std::span(checkpoint.files).subspan(files))
        checkpoint.stamps.erase(file);
    checkpoint.files.resize(files);
    checkpoint.archives.resize(files);
}

} // namespace

void readDTensorFiles(BlockCheckpoint& checkpoint, const ReadContext& context)
{
    std::map<Rank, Path> files;
    for (const Path& file : context.files) {
        const std::optional<Shape> numbers = numbersInName(file, dTensorPattern);
        if (!numbers)
            continue;
        if ((!files.empty() && (*numbers)[0] != checkpoint.devices) || (*numbers)[1] >= (*numbers)[0])
            throw fileError(file, "weights-ambiguous",
                            "has a world size that does not fit its rank or the files beside it",
                            "Move the files of the other job away.");
        checkpoint.devices = (*numbers)[0];
        files[(*numbers)[1]] = file;
    }
    DTensorReader reader(checkpoint);
    std::vector<Rank> missing;
    for (Rank rank = 0; rank < checkpoint.devices; ++rank) {
        context.progress.report("Reading headers", static_cast<double>(rank), static_cast<double>(checkpoint.devices));
        if (files.contains(rank))
            checkpoint.tryReading(files[rank], [&] { reader.read(files[rank], rank); });
        else
            missing.push_back(rank);
    }
    if (checkpoint.unreadable.empty() && missing.empty())
        readOptimizerFiles(checkpoint, reader, context.progress);
    for (const Rank rank : missing)
        checkpoint.unreadable.push_back(checkpoint.path
                                        / fmt::format("model_world_size_{}_rank_{}.pt", checkpoint.devices, rank));
    if (!missing.empty())
        checkpoint.findings.add({.code = "rank-file-missing",
                                 .file = checkpoint.path.string(),
                                 .message = fmt::format("has no file for {} of its {}", namedRanks(missing),
                                                        countText(checkpoint.devices, "rank")),
                                 .remedy = "Restore the missing files, or go back to an earlier checkpoint."});
    try {
        reader.stateLayouts();
    } catch (const InputError&) { // NOLINT(bugprone-empty-catch): meshes that overlap give no layouts
    }
}

} // namespace shardscope::pytorch
