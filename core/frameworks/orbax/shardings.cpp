#include "core/frameworks/orbax/shardings.h"

#include "core/formats/weight_header.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::orbax {
namespace {

/// The keys are names in URL-safe base64.
std::string decodedName(std::string_view key)
{
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    std::string name;
    unsigned bits = 0;
    int count = 0;
    for (const char letter : key.substr(0, key.find('='))) {
        bits = (bits << 6 | (digits.find(letter) & 63U)) & 0xffffU;
        count += 6;
        if (count >= 8) {
            count -= 8;
            name += static_cast<char>(bits >> count);
        }
    }
    return name;
}

Mesh meshOfSharding(const Json& sharding)
{
    const Shape sizes = jsonIntegers(jsonMember(sharding, "shape", "a sharding"), "shape");
    const std::vector<std::string> names = jsonStrings(jsonMember(sharding, "axis_names", "a sharding"), "axis_names");
    if (sizes.size() != names.size())
        throw damagedFile("has a mesh whose axes and sizes do not match");
    std::vector<MeshAxis> axes;
    axes.reserve(sizes.size());
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        axes.push_back({names[axis], sizes[axis]});
    return Mesh(axes);
}

/// A spec has, for the first dimensions, nothing, an axis, or several axes from the coarsest.
Layout layoutOfSpec(const Mesh& mesh, const Json& spec, std::size_t dims)
{
    std::vector<Cuts> cuts(dims);
    for (std::size_t dim = 0; dim < std::min(dims, spec.size()); ++dim) {
        for (const Json& name : spec[dim].is_string() ? Json::array({spec[dim]}) : spec[dim]) {
            const auto axis = std::ranges::find(mesh.axes(), jsonString(name, "an axis"), &MeshAxis::name);
            if (axis == mesh.axes().end())
                throw damagedFile(fmt::format("has a spec with the axis {:.80}, which its mesh lacks", jsonText(name)));
            if (axis->size > 1)
                cuts[dim].push_back({mesh.subAxis(axis - mesh.axes().begin())});
        }
    }
    return {mesh, cuts};
}

} // namespace

void takeShardings(BlockCheckpoint& checkpoint, const Json& shardings)
{
    std::optional<Mesh> mesh;
    std::map<std::string, Json, std::less<>> specs;
    for (const auto& entry : jsonObject(shardings, "the file").items()) {
        const Json sharding = parseJson(jsonString(entry.value(), "a sharding"));
        const Json* spec = optionalMember(sharding, "partition_spec");
        if (!spec)
            continue;
        const Mesh own = meshOfSharding(sharding);
        if (mesh.value_or(own) != own)
            return;
        mesh = own;
        specs[decodedName(entry.key())] = jsonList(*spec, "partition_spec");
    }
    if (!mesh)
        return;
    std::map<std::pair<Json, std::size_t>, std::shared_ptr<const Layout>> distinct;
    std::vector<std::shared_ptr<const Layout>> layouts;
    for (const auto& [name, tensor] : checkpoint.tensors) {
        const Json spec = specs.contains(name) ? specs.at(name) : Json::array();
        std::shared_ptr<const Layout>& layout = distinct[{spec, tensor.shape.size()}];
        if (!layout)
            layout = std::make_shared<const Layout>(layoutOfSpec(*mesh, spec, tensor.shape.size()));
        layouts.push_back(layout);
    }
    checkpoint.devices = mesh->size();
    auto layout = layouts.begin();
    for (auto& [name, tensor] : checkpoint.tensors)
        tensor.layout = *layout++;
}

} // namespace shardscope::orbax
