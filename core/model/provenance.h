#pragma once

#include <string>

namespace shardscope {

enum class LayoutSource {
    Stated, ///< by the files, or by the user
    Inferred, ///< from the stored slices
    Predicted, ///< by the tables of the model's family
    Guessed, ///< by rules, without a table for some tensors
    Unknown, ///< the tensors may be sharded, but the mesh is not known. Each has the layout of a whole tensor
    Whole, ///< the tensors are whole, and on no devices yet
};

/// How a model's layouts are known.
struct Provenance {
    LayoutSource layouts = LayoutSource::Stated;
    /// "torch.distributed.checkpoint". It is empty for MindSpore, and for whole tensors.
    std::string format;
    /// Sentences that say what is stated, inferred or unknown. They are shown, and never parsed.
    std::string note;

    /// Whose plan gave predicted layouts: "transformers". It is empty for MindSpore's compiler.
    std::string plan;

    /// Sentences that say which step and which folders of a trainer's run were read.
    std::string choices;
    /// How the job divided the tensors if no mesh says so, as in "ZeRO 2 on 8 ranks". It may be empty.
    std::string arrangement;
    /// What a translation of the names took from the configuration, and no file confirms. It may be empty.
    std::string rowOrderDoubt;

    /// If not, the model's `stages` are only the least that fits.
    bool knowsDevices() const { return layouts != LayoutSource::Unknown && layouts != LayoutSource::Whole; }
    /// No compiler has seen such layouts, so every view must show the note.
    bool isByRules() const { return layouts == LayoutSource::Predicted || layouts == LayoutSource::Guessed; }
    /// Whether the checkpoint says where each stored slice belongs. MindSpore's files leave that to a strategy.
    bool listsSlices() const { return !format.empty(); }
    /// Whether only the stored slices can be shown.
    bool hasOnlySlices() const { return listsSlices() && layouts == LayoutSource::Unknown; }
    /// Whether the layouts are those of a MindSpore job.
    bool isStrategy() const { return knowsDevices() && !listsSlices() && plan.empty(); }
    /// Whether the files name the axes of their mesh. A strategy does not.
    bool namesAxes() const { return listsSlices() && layouts == LayoutSource::Stated; }
};

} // namespace shardscope
