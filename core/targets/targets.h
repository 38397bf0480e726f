#pragma once

#include "core/model/sharded_model.h"

#include <map>

namespace shardscope {

/// A model in which one device holds every tensor of the source whole.
ShardedModel mergedTarget(const ShardedModel& source);

/// Whole tensors with MindFormers' training names and its default row orders. Throws InputError.
ShardedModel unifiedTarget(const ShardedModel& source);

/// Whole tensors with Hugging Face's names and row orders. Throws InputError.
ShardedModel huggingFaceTarget(const ShardedModel& source);

/// For the source's weights whose names have wrappers: each name without them, and the name in the source.
/// Throws InputError if two weights would have one name.
std::map<std::string, std::string> wrappedWeightsOf(const ShardedModel& source);

/// Whether the model's names are those that a training script gave, and not those of save_pretrained.
bool isNamedByScript(const ShardedModel& model);

/// How the files of a conversion are arranged.
enum class OutputForm { Ranks, Unified, HuggingFace };

/// Whether a tensor of the target hf goes into the adapter's folder.
bool isInAdapter(std::string_view name);

OutputForm outputFormOf(const ShardedModel& target);

/// A target of whole tensors, which one word names.
struct WholeTarget {
    WholeKind kind;
    std::string_view word;
    std::string_view title;
    ShardedModel (*make)(const ShardedModel& source);
};

inline constexpr std::array wholeTargets{
    WholeTarget{WholeKind::Merged, "merged", "Merged: the same names", mergedTarget},
    WholeTarget{WholeKind::Unified, "unified", "Unified: MindFormers' names", unifiedTarget},
    WholeTarget{WholeKind::HuggingFace, "hf", "Hugging Face", huggingFaceTarget},
};

/// The whole tensors that the model has in another form, with AdamW's state where the job trains them. The model needs
/// only its configuration and architecture. Throws InputError unless all sizes are known.
ShardedModel listedTensors(const ShardedModel& model, Form form, const Job& job = {});

} // namespace shardscope
