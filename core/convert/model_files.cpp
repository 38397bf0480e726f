#include "core/convert/model_files.h"

#include "core/base/cast.h"
#include "core/convert/companions.h"
#include "core/family/config_json.h"

namespace shardscope {
namespace {

/// The type of the first matrix in the first file, which is the same for every view of the source.
std::optional<DType> typeOfWeights(const Output& output)
{
    for (const OutputTensor& tensor : output.tensors) {
        const OutputKind& kind = *tensor.kind;
        if (kind.role == Role::Weight && kind.shape.size() > 1 && kind.placements.front().firstRank == 0
            && isCastable(kind.dtype))
            return kind.dtype;
    }
    return std::nullopt;
}

/// A Hugging Face folder may name another type than its weights have, to be loaded in that type.
bool keepsItsType(const ConvertPlan& plan)
{
    const ShardedModel& source = *plan.source;
    const Configuration* own = source.configuration.get();
    if (!own || !own->pretrained.is_object())
        return false;
    const bool isOwnFolder =
        !source.provenance.listsSlices() && own->pretrainedPath.parent_path() / "" == source.checkpoint->path / "";
    return own->pretrained.contains("quantization_config") || (isOwnFolder && !plan.options.dtype);
}

} // namespace

void addAdapterConfig(ConvertPlan& plan, const ShardedModel& target)
{
    std::vector<Finding>& findings = plan.result.findings;
    const AskedAdapter& asked = plan.options.adapter;
    if (const std::optional<Path> saved = savedAdapterOf(*plan.source))
        findings.push_back({.code = "weights-unread",
                            .file = saved->string(),
                            .message = "is a LoRA adapter, which the output would not have",
                            .remedy = "Merge it into its model with PEFT's merge_and_unload, and convert that. For the "
                                      "base model alone, pass --allow weights-unread."});
    if (!hasAdapter(target)) {
        if (asked.alpha || asked.rank)
            findings.push_back(
                {.code = "option-unused",
                 .severity = Severity::Warning,
                 .file = plan.source->path.string(),
                 .message = "--lora-rank and --lora-alpha do not apply, because the output has no adapter folder"});
        return;
    }
    try {
        ConfigJson config = adapterConfigOf(*plan.source, target, asked);
        plan.output.smallFiles.push_back({Path(adapterFolder) / adapterConfigName, std::move(config.text)});
        std::ranges::move(config.findings, std::back_inserter(findings));
    } catch (const InputError& error) {
        findings.push_back(error.finding);
    }
}

void addModelFiles(ConvertPlan& plan, std::string config)
{
    Output& output = plan.output;
    const OutputForm form = outputFormOf(*plan.target);
    if (config.empty() || (form == OutputForm::Unified && output.container == Container::Ckpt))
        return;
    const bool isMade = !plan.source->configuration || !plan.source->configuration->pretrained.is_object();
    if (const std::optional<DType> dtype = typeOfWeights(output); dtype && !keepsItsType(plan))
        config = withElementType(std::move(config), *dtype, isMade || plan.options.dtype);
    output.smallFiles.push_back({"config.json", std::move(config)});
    if (form != OutputForm::HuggingFace)
        return;

    // Only the first part copies these files, but the record of every part lists them.
    const Companions companions = companionsOf(*plan.source, *plan.target);
    for (const auto& [name, file] : companions.files)
        output.smallFiles.push_back({name, output.writes(0) ? InputFile(file).readAll(limits::companionBytes) : ""});
    if (!output.writes(0))
        return;
    plan.companions = companions;
    if (!companions.hasTokenizer)
        plan.result.findings.push_back(
            {.code = "tokenizer-missing",
             .severity = Severity::Note,
             .file = plan.source->path.string(),
             .message = "has no tokenizer beside its weights or its config.json, so the output gets none",
             .remedy = "Copy the tokenizer's files and generation_config.json from the Hugging Face model that the "
                       "training began with. Or pass that model's folder with --config."});
}

} // namespace shardscope
