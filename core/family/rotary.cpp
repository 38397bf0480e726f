#include "core/family/rotary.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

// What a job builds is what MindFormers 2.0 builds.

namespace shardscope {
namespace {

constexpr double usualBase = 10000;

struct Rotary {
    double base = usualBase;
    /// rope_scaling. Null for plain positions.
    Json scaling;
};

double yarnScale(double factor, double strength)
{
    return factor <= 1 ? 1 : 0.1 * strength * std::log(factor) + 1;
}

double memberNumber(const Json& object, std::string_view key)
{
    return configuredNumber(jsonMember(object, key, "scaling_factor"), key);
}

Rotary legacyRotary(JobSettings& job)
{
    Rotary plain{job.number({"theta"}, usualBase)};
    const Json* method = job.find({"extend_method"});
    if (!method)
        return plain;
    if (*method == "NTK")
        return {plain.base * job.number({"scaling_factor"}, 1)};
    if (*method == "PI") {
        const double factor = job.number({"scaling_factor"}, 1);
        return factor == 1 ? plain : Rotary{plain.base, {{"rope_type", "linear"}, {"factor", factor}}};
    }
    if (*method != "linear" && *method != "YARN" && *method != "LLAMA3") {
        job.refuse(fmt::format("has the extend_method {:.40}", jsonText(*method)));
        return plain;
    }
    const Json given = job.configuration.ownSettings.value("scaling_factor", Json());
    const double factor = memberNumber(given, "factor");
    Json scaling{{"rope_type", lowerCase(method->get<std::string>())}, {"factor", factor}};
    if (*method == "linear")
        return {plain.base, scaling};
    scaling["original_max_position_embeddings"] = std::llround(memberNumber(given, "original_max_position_embeddings"));
    for (const char* key :
         *method == "YARN" ? std::array{"beta_fast", "beta_slow"} : std::array{"low_freq_factor", "high_freq_factor"})
        scaling[key] = memberNumber(given, key);
    if (*method == "YARN")
        scaling["attention_factor"] =
            yarnScale(factor, memberNumber(given, "mscale")) / yarnScale(factor, memberNumber(given, "mscale_all_dim"));
    return {plain.base, scaling};
}

/// Latent attention is scaled by YaRN's factor, even where the positions are plain.
Json latentScaling(JobSettings& job, const Json& given, double base, bool stretches)
{
    const auto number = [&](std::string_view key, double usual) {
        const Json* value = optionalMember(given, key);
        return value ? configuredNumber(*value, key) : job.number({key}, usual);
    };
    const double factor = number("factor", job.number({"rotary_scaling_factor"}, 40));
    if (const double ignored = job.number({"scaling_factor"}, factor); ignored != factor && given.is_null())
        job.refuse(
            fmt::format("has scaling_factor: {}. MindFormers 2.0 ignores that key and takes {}, but earlier "
                        "releases follow it",
                        ignored, factor),
            "In a copy of the YAML, replace that key by rotary_scaling_factor, with the value that the job used.");
    const double strength = number("mscale", 0.707);
    if (!stretches && yarnScale(factor, strength) == 1)
        return {};
    const double length = number("original_max_position_embeddings",
                                 job.number({given.is_null() ? "max_position_embeddings" : "seq_length"}, 4096));
    if (const double other = number("mscale_all_dim", 0.707); stretches && factor > 1 && other != strength)
        job.refuse(fmt::format("has mscale {} and mscale_all_dim {}. MindFormers scales the angles by their ratio, and "
                               "transformers scales the cosines and sines",
                               strength, other));
    // No frequency turns so few times in the whole length, so none is changed. With still smaller betas, all would be.
    const double slowest = length / (2 * std::numbers::pi * base);
    Json scaling{{"type", "yarn"},
                 {"factor", factor},
                 {"original_max_position_embeddings", std::llround(length)},
                 {"beta_fast", stretches ? number("beta_fast", 32) : slowest},
                 {"beta_slow", stretches ? number("beta_slow", 1) : slowest},
                 {"mscale", strength},
                 {"mscale_all_dim", strength}};
    // transformers takes a strength of 0 for one that is not given.
    if (strength == 0)
        scaling["attention_factor"] = 1.0;
    return scaling;
}

Rotary trainedRotary(JobSettings& job)
{
    const double base = job.number({"rope_theta", "rotary_base"}, usualBase);
    const Json* stated = job.find({"rope_scaling"});
    const Json given = stated && stated->is_object() ? *stated : Json();
    const Json* ownKind = job.find({"position_embedding_type"});
    Json kind = ownKind ? *ownKind : Json("rope");
    if (given.is_object())
        kind = given.value("type", given.value("rope_type", Json()));
    if (job.architecture.hasLatentAttention() && (kind == "rope" || kind == "yarn"))
        return {base, latentScaling(job, given, base, kind == "yarn")};
    if (kind != "rope")
        job.refuse(fmt::format("asks for positions of the kind {:.40}, which MindFormers 2.0 cannot train {} with. So "
                               "what the job built is unknown",
                               jsonText(kind), job.architecture.family->title));
    return {base, given};
}

Rotary servedRotary(const Json& config, const JobSettings& job)
{
    Json scaling = rotaryOf(config);
    const double base = configuredNumber(scaling.value("rope_theta", Json(usualBase)), "rope_theta");
    scaling.erase("rope_theta");
    if (const Json* own = job.find({"rope_scaling"}); own && own->is_object())
        scaling = *own;
    return {job.number({"rope_theta", "rotary_base"}, base), scaling};
}

} // namespace

Json rotaryOf(const Json& config)
{
    Json rotary = config.value("rope_scaling", Json());
    if (!rotary.is_object() || rotary.empty())
        rotary = config.value("rope_parameters", Json());
    if (!rotary.is_object())
        rotary = Json::object();
    rotary.emplace("rope_type", rotary.value("type", Json("default")));
    rotary.erase("type");
    for (const auto& [key, older] :
         {std::pair("rope_theta", "rotary_emb_base"), {"partial_rotary_factor", "rotary_pct"}}) {
        for (const char* spelling : {key, older}) {
            if (const Json* value = optionalMember(config, spelling))
                rotary.emplace(key, *value);
        }
    }
    rotary.emplace("rope_theta", usualBase);
    if (rotary["rope_type"] == "yarn") {
        rotary.emplace("beta_fast", 32);
        rotary.emplace("beta_slow", 1);
    }
    return rotary;
}

void writeRotary(Json& config, JobSettings& job)
{
    const bool legacy = job.architecture.naming().legacy;
    if (legacy && !job.usesDefaults() && !job.find({"theta", "extend_method"}))
        return;
    Rotary rotary = legacy ? legacyRotary(job) : Rotary();
    if (!legacy)
        rotary = job.trains() ? trainedRotary(job) : servedRotary(config, job);
    Json wanted{{"rope_theta", rotary.base}};
    if (rotary.scaling.is_object() && rotary.scaling.value("rope_type", Json()) != "default")
        wanted["rope_scaling"] = rotary.scaling;
    if (rotaryOf(wanted) == rotaryOf(config))
        return;
    // These two keys are the older spelling, which every release of transformers and MindFormers reads.
    config.erase("rope_parameters");
    config.erase("rope_scaling");
    config.update(wanted);
}

} // namespace shardscope
