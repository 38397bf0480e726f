#include "core/family/degrees.h"
#include "core/base/text.h"
#include "core/family/settings.h"
#include <algorithm>
#include <charconv>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>
#include <numeric>

namespace shardscope {
namespace {

InputError offsetError(std::string message)
{
    return {"degrees-invalid", std::move(message),
            "An offset says how many layers each stage has more than an even share. For 5 layers on 2 stages, use [1, "
            "0] or [0, 1]."};
}

/// The text up to the next separator. A list in brackets is one value.
std::string_view firstValue(std::string_view text)
{
    std::size_t end = 0;
    for (Index open = 0;
         end < text.size() && (open > 0 || std::string_view(",; \t\r\n").find(text[end]) == std::string_view::npos);
         ++end) {
        if (text[end] == '[')
            ++open;
        else if (text[end] == ']')
            --open;
    }
    return text.substr(0, end);
}

} // namespace

Mesh Degrees::mesh() const
{
    std::vector<MeshAxis> axes{{"pp", pp}, {"dp", dp}, {"cp", cp}, {"tp", tp}};
    std::erase_if(axes, [](const MeshAxis& axis) { return axis.size == 1; });
    return Mesh(axes.empty() ? std::vector<MeshAxis>{{"dp", 1}} : axes);
}

std::string Degrees::text() const
{
    std::vector<std::string> parts;
    for (const auto& [name, size] : {std::pair("dp", dp), {"cp", cp}, {"tp", tp}, {"pp", pp}}) {
        if (size > 1)
            parts.push_back(fmt::format("{} {}", name, size));
    }
    if (parts.empty())
        return "dp 1";
    return fmt::format("{}{}{}", fmt::join(parts, " × "), ep > 1 ? fmt::format(", ep {}", ep) : "",
                       etp > 1 ? fmt::format(", etp {}", etp) : "");
}

Degrees AskedDegrees::over(const Degrees& own, bool cutsExperts) const
{
    const Index newTp = tp.value_or(own.tp);
    return {.dp = dp.value_or(own.dp),
            .cp = cp.value_or(own.cp),
            .tp = newTp,
            .pp = pp.value_or(own.pp),
            .ep = ep.value_or(own.ep),
            .etp = etp.value_or(cutsExperts ? newTp : own.etp)};
}

std::string Degrees::nameOf(SubAxis axis, bool ofExperts) const
{
    if (ofExperts && (axis == SubAxis{1, ep} || axis == SubAxis{ep, stageDevices() / ep}))
        return axis == SubAxis{1, ep} ? "ep" : "edp";
    std::vector<std::string_view> names;
    Index covered = 1;
    for (const auto& [name, own] : {std::pair("dp", SubAxis{cp * tp, dp}), {"cp", {tp, cp}}, {"tp", {1, tp}}}) {
        if (own.size > 1 && own.stride >= axis.stride && own.stride * own.size <= axis.stride * axis.size) {
            names.emplace_back(name);
            covered *= own.size;
        }
    }
    return covered == axis.size ? fmt::format("{}", fmt::join(names, "_")) : "";
}

Json degreesJson(const Degrees& degrees)
{
    Json json{{"dp", degrees.dp}, {"cp", degrees.cp}, {"tp", degrees.tp},
              {"pp", degrees.pp}, {"ep", degrees.ep}, {"op", degrees.op}};
    if (degrees.etp > 1)
        json["etp"] = degrees.etp;
    return json;
}

InputError degreesError(std::string message)
{
    return {"degrees-invalid", std::move(message),
            "Write degrees like dp=2,tp=8,pp=1. Add ep and cp where they apply, and op=N for optimizer sharding over N "
            "ranks."};
}

AskedDegrees parseDegrees(std::string_view text)
{
    constexpr std::string_view spaces = " \t\r\n";
    const std::string lower = lowerCase(text);
    std::string_view rest = lower;
    const auto skip = [&](std::string_view letters) {
        rest.remove_prefix(std::min(rest.find_first_not_of(letters), rest.size()));
    };

    AskedDegrees asked;
    const std::map<std::string_view, std::optional<Index>*> places{{"dp", &asked.dp},
                                                                   {"data_parallel", &asked.dp},
                                                                   {"tp", &asked.tp},
                                                                   {"mp", &asked.tp},
                                                                   {"model_parallel", &asked.tp},
                                                                   {"pp", &asked.pp},
                                                                   {"pipeline_stage", &asked.pp},
                                                                   {"ep", &asked.ep},
                                                                   {"expert_parallel", &asked.ep},
                                                                   {"etp", &asked.etp},
                                                                   {"cp", &asked.cp},
                                                                   {"context_parallel", &asked.cp},
                                                                   {"op", &asked.op},
                                                                   {"replicas", &asked.replicas},
                                                                   {"vpp", &asked.rounds},
                                                                   {"interleave", &asked.rounds},
                                                                   {"pp_interleave_num", &asked.rounds}};
    for (skip(", \t\r\n"); !rest.empty(); skip(",; \t\r\n")) {
        const std::string_view name = rest.substr(0, rest.find_first_of("=, \t"));
        const auto place = places.find(name);
        if (place == places.end() && name != "offset")
            throw degreesError(fmt::format("cannot lay out a model for \"{:.40}\". Use dp, tp, pp, ep, etp, cp, op, "
                                           "replicas, interleave or offset",
                                           name));
        if (place == places.end() ? asked.offsets.has_value() : place->second->has_value())
            throw degreesError(fmt::format("{} is given twice", name));
        rest.remove_prefix(name.size());
        skip(spaces);
        const bool assigned = rest.starts_with('=');
        rest.remove_prefix(assigned ? 1 : 0);
        skip(spaces);
        const std::string_view value = firstValue(rest);
        rest.remove_prefix(value.size());
        if (place == places.end()) {
            const Json list = value.size() < 100'000 && std::ranges::count(value, '[') < 1000
                                  ? Json::parse(value, nullptr, false)
                                  : Json();
            asked.offsets = parseOffsets(list.is_discarded() ? Json(value) : list);
            continue;
        }
        Index degree = 0;
        const char* stop = std::from_chars(value.data(), value.data() + value.size(), degree).ptr;
        const bool allReplicas = name == "op" && degree == -1;
        if (!assigned || stop != value.data() + value.size() || (degree < 1 && !allReplicas)
            || degree > limits::devices)
            throw degreesError(fmt::format("{} must be a whole number from 1 to {}, not \"{:.40}\"", name,
                                           numberText(limits::devices), value));
        *place->second = degree;
    }
    return asked;
}

std::vector<Shape> parseOffsets(const Json& value)
{
    if (value == 0)
        return {};
    if (!value.is_array())
        throw offsetError(
            fmt::format("offset must be 0 or a list with a number for each stage, but is {:.60}", jsonText(value)));
    std::vector<Shape> offsets;
    for (const Json& round : !value.empty() && value.front().is_array() ? value : Json::array({value})) {
        Shape& numbers = offsets.emplace_back();
        for (const Json& number : round.is_array() ? round : Json::array({round}))
            numbers.push_back(configuredCount(number, "each number of offset", -limits::layers, limits::layers));
    }
    return offsets;
}

std::vector<Index> stagesOfLayers(const Job& job, Index layers)
{
    const Index stages = job.degrees.pp;
    const Index rounds = stages == 1 ? 1 : job.rounds;
    const Index chunks = stages * rounds;
    if (layers < (job.offsets ? chunks - 2 : chunks))
        throw degreesError(fmt::format("pp={}{} needs a layer for every stage, but the model has only {}", stages,
                                       rounds > 1 ? fmt::format(" in {} rounds", rounds) : "",
                                       countText(layers, "layer")));
    std::vector<Shape> offsets = job.offsets && stages > 1 ? *job.offsets : std::vector<Shape>();
    // MindFormers adds up the numbers as they are written. Then it repeats them, until no layer is left.
    Index written = offsets.empty() ? job.commonOffset : 0;
    for (const Shape& round : offsets)
        written += std::accumulate(round.begin(), round.end(), Index{0});
    if (offsets.size() <= 1)
        offsets.resize(rounds,
                       offsets.empty() ? Shape(stages, stages > 1 ? job.commonOffset : 0) : Shape(offsets.front()));
    if (std::ssize(offsets) != rounds
        || std::ranges::any_of(offsets, [&](const Shape& round) { return std::ssize(round) != stages; }))
        throw offsetError(fmt::format("offset is {:.80}, but it needs {} of {}", jsonText(*job.offsets),
                                      countText(rounds, "list"), countText(stages, "number")));

    std::vector<Index> stageOf;
    Index placed = 0;
    for (Index chunk = 0; chunk < chunks; ++chunk) {
        const Index round = chunk / stages;
        const Index stage = job.turnsBack && round == 1 ? stages - 1 - chunk % stages : chunk % stages;
        const Index count =
            job.offsets ? layers / chunks + offsets[round][stage] : ceilDiv((chunk + 1) * layers, chunks) - placed;
        if (count < (chunk == 0 || chunk == chunks - 1 ? 0 : 1))
            throw offsetError(fmt::format("offset leaves stage {} with {}", stage, countText(count, "layer")));
        placed += count;
        stageOf.resize(std::min(placed, layers), stage);
    }
    if (job.offsets && stages > 1 && written != layers % chunks)
        throw offsetError(
            fmt::format("offset must add up to {}, because {} are divided into {} parts. It adds up to {}",
                        layers % chunks, countText(layers, "layer"), chunks, written));
    return stageOf;
}

} // namespace shardscope
