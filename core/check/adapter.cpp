#include "core/check/adapter.h"

#include "core/base/text.h"
#include "core/family/wrappers.h"
#include "core/formats/file_kind.h"
#include "core/formats/record.h"
#include "core/formats/yaml.h"
#include "core/targets/targets.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace shardscope {
namespace {

/// What the tensors of an adapter show.
struct AdapterTensors {
    std::set<Index> ranks;
    std::set<std::string> adapted;
    /// The modules that are trained whole.
    std::set<std::string> copied;
    bool hasMagnitudes = false;
    bool hasBiases = false;
    bool reachesExperts = false;
};

AdapterTensors adapterTensorsOf(const ShardedModel& target)
{
    AdapterTensors found;
    for (const Parameter& parameter : target.parameters) {
        if (!isInAdapter(parameter.name))
            continue;
        const std::string name = parameter.name.substr(peftModel.size());
        const std::size_t mark = name.rfind(".lora_");
        const std::string module = name.substr(0, std::min(mark, name.rfind('.')));
        (mark == std::string::npos ? found.copied : found.adapted).insert(module);
        found.hasMagnitudes = found.hasMagnitudes || name.ends_with("magnitude_vector");
        found.hasBiases = found.hasBiases || name.ends_with("lora_B.bias");
        found.reachesExperts = found.reachesExperts || module.ends_with(".experts") || module.ends_with(".base_layer")
                               || module.ends_with("mlp.gate");
        if (const auto& shape = parameter.tensor.shape;
            shape && shape->size() == 2 && containsAny(name, {".lora_A.", ".lora_embedding_A"}))
            found.ranks.insert(shape->front());
    }
    return found;
}

/// Trainers keep such files beside the weights, in a folder of their own, or one level up.
std::optional<Path> fileWithSource(const ShardedModel& source, std::string_view name)
{
    std::error_code ignored;
    const Path folder = isFolder(source.path) ? source.path : source.path.parent_path();
    for (const Path& place : {folder, folder / "lora_adapter", folder / "huggingface", folder / ".."}) {
        if (std::filesystem::is_regular_file(place / name, ignored))
            return (place / name).lexically_normal();
    }
    return std::nullopt;
}

Json readAdapterFile(const Path& file)
{
    return namingFile(file, [&] {
        return Json(jsonObject(parsePythonJson(InputFile(file).readAll(limits::configurationBytes)), "the file"));
    });
}

InputError adapterError(const Path& file, std::string message, std::string remedy)
{
    return fileError(file, "adapter-unknown", std::move(message), std::move(remedy));
}

void requireAgreement(const Path& file, const Json& stated, const AdapterTensors& tensors, const AskedAdapter& asked)
{
    const Json rank = stated.value("r", Json());
    const Json alpha = stated.value("lora_alpha", Json());
    if (!rank.is_number_integer() || !alpha.is_number())
        throw adapterError(
            file,
            fmt::format("gives r {:.40} and lora_alpha {:.40}, but r must be an integer and lora_alpha a number",
                        jsonText(rank), jsonText(alpha)),
            "Correct the file.");
    if (!tensors.ranks.contains(rank) && !tensors.reachesExperts && stated.value("rank_pattern", Json()).empty())
        throw adapterError(file,
                           fmt::format("gives the rank {}, but the adapter's tensors have the rank {}", jsonText(rank),
                                       fmt::join(tensors.ranks, " or ")),
                           "Check that the file belongs to this checkpoint.");
    if ((asked.alpha && alpha != *asked.alpha) || (asked.rank && rank != *asked.rank))
        throw adapterError(file,
                           fmt::format("gives the rank {} and the alpha {}, but others were asked for", jsonText(rank),
                                       jsonText(alpha)),
                           "Leave --lora-rank and --lora-alpha out, or correct the file.");
}

} // namespace

std::optional<Path> savedAdapterOf(const ShardedModel& model)
{
    const Path name = Path(adapterFolder) / "adapter_model.safetensors";
    if (!model.checkpoint || !model.checkpoint->record
        || !model.checkpoint->record->weightFiles.contains(name.string()))
        return std::nullopt;
    const Path file = model.checkpoint->recordPath.parent_path() / name;
    std::error_code ignored;
    return std::filesystem::exists(file, ignored) ? std::optional(file) : std::nullopt;
}

bool hasAdapter(const ShardedModel& target)
{
    return target.wholeKind == WholeKind::HuggingFace
           && std::ranges::any_of(target.parameters, isInAdapter, &Parameter::name);
}

std::optional<Path> adapterSettingsOf(const ShardedModel& source)
{
    const std::optional<Path> own = fileWithSource(source, adapterConfigName);
    return own ? own : fileWithSource(source, "lora_train_meta.json");
}

void verifyAdapterConfig(const ShardedModel& source, const ShardedModel& target, const Path& file, CheckResult& result)
{
    const Json written = readAdapterFile(file);
    requireAgreement(file, written, adapterTensorsOf(target), {});
    const std::optional<Path> own = adapterSettingsOf(source);
    if (!own) {
        result.notChecked.emplace_back("The adapter's alpha. No file of the source gives it.");
        return;
    }
    const Json stated = readAdapterFile(*own);
    for (const char* key : {"r", "lora_alpha", "use_rslora", "alpha_pattern", "rank_pattern"}) {
        if (stated.contains(key) && written.value(key, Json()) != stated[key])
            throw fileError(file, "config-differs",
                            fmt::format("gives {} {:.60}, but the source has {:.60}", key,
                                        jsonText(written.value(key, Json())), jsonText(stated[key])),
                            "Convert again with \"shardscope convert\", which writes the right file.");
    }
}

ConfigJson adapterConfigOf(const ShardedModel& source, const ShardedModel& target, const AskedAdapter& asked)
{
    const AdapterTensors tensors = adapterTensorsOf(target);
    if (const std::optional<Path> file = fileWithSource(source, adapterConfigName)) {
        const Json stated = readAdapterFile(*file);
        requireAgreement(*file, stated, tensors, asked);
        return {pythonJsonText(stated)};
    }
    if (tensors.ranks.size() != 1 || tensors.reachesExperts)
        throw adapterError(source.path,
                           "has a LoRA adapter with several ranks or on packed experts, and its tensors do not show "
                           "how each part is scaled",
                           "Put the job's adapter_config.json beside the weights. "
                           "model.peft_config[\"default\"].save_pretrained writes it.");
    const Index rank = *tensors.ranks.begin();
    Json stated{{"r", asked.rank.value_or(rank)}, {"lora_alpha", asked.alpha ? Json(*asked.alpha) : Json()}};
    const std::optional<Path> meta = adapterSettingsOf(source);
    if (meta)
        stated = readAdapterFile(*meta);
    else if (!asked.alpha)
        throw adapterError(
            source.path, fmt::format("has a LoRA adapter of rank {}, but no file gives its alpha", rank),
            "Pass the job's lora_alpha with --lora-alpha, or put its adapter_config.json beside the weights.");
    else if (asked.rank.value_or(rank) != rank)
        throw adapterError(
            source.path, fmt::format("has a LoRA adapter of rank {}, but the rank {} was asked for", rank, *asked.rank),
            "Leave --lora-rank out.");
    requireAgreement(meta.value_or(source.path), stated, tensors, asked);

    const Json config{{"peft_type", "LORA"},
                      {"r", rank},
                      {"lora_alpha", stated["lora_alpha"]},
                      {"target_modules", tensors.adapted},
                      {"modules_to_save", tensors.copied.empty() ? Json() : Json(tensors.copied)},
                      {"task_type", stated.value("task_type", Json())},
                      {"use_dora", tensors.hasMagnitudes},
                      {"lora_bias", tensors.hasBiases},
                      {"inference_mode", true}};
    return {
        pythonJsonText(config),
        {{.code = "config-made",
          .severity = Severity::Note,
          .file = source.path.string(),
          .message =
              fmt::format("has no adapter_config.json, so one is made. It scales the adapter by alpha / rank = {} / {}",
                          jsonText(stated["lora_alpha"]), rank),
          .remedy = "If the job set use_rslora or an alpha_pattern, put its adapter_config.json beside the weights."}}};
}

} // namespace shardscope
