#pragma once

#include "core/family/bands.h"
#include "core/family/settings.h"
#include <span>

namespace shardscope {

/// Where a weight is in the model.
enum class Site { Embedding, EveryLayer, DenseLayer, ExpertLayer, FinalNorm, Head, PredictionLayer };

/// How the devices of a stage divide a weight in training.
enum class Split {
    Whole,
    Rows,
    Columns,
    Experts, ///< one matrix for each expert, transposed and stacked; ep cuts the stack
    Router, ///< whole, on the mesh of the experts
    Count, ///< whole, on a mesh of one axis
};

/// One of Hugging Face's tensors, as a band of a MindFormers weight.
struct HuggingFaceTensor {
    /// Below the layer. It is empty if Hugging Face has no such tensor. An expert's number replaces "{}".
    std::string_view name;
    Unit unit = Unit::Plain;
    Formula count;
    Formula width;
};

/// A row applies only if the setting is not 0, or only if it is 0.
struct Condition {
    Setting setting;
    bool on = true;
};

/// One kind of weight.
struct WeightRow {
    Site site = Site::EveryLayer;
    /// MindFormers' name below the layer. It is empty if MindFormers has no such tensor.
    std::string_view name;
    Split split = Split::Whole;
    /// They are joined along the columns if the columns are split, and otherwise along the rows.
    std::vector<HuggingFaceTensor> pieces;
    /// The other dimension. A vector has none.
    std::optional<Formula> across;
    std::vector<Condition> when;
    /// Bands::groups in training.
    Formula groups;
    /// If this holds, training orders the bands within each device's tile instead, as inference always does.
    std::optional<Condition> tiledIf;
    /// Inference moves rows in further ways, which no bands describe.
    bool shuffledInInference = false;
    bool trained = true;
    bool optimizerShards = true;
    /// Another name that some files use.
    std::string_view alias;
};

/// A kind of model, such as Qwen3. To add one, add a table to families.cpp.
struct Family {
    std::string_view modelType;
    std::string_view title;
    /// The class that transformers loads the model with.
    std::string_view modelClass;
    /// A legacy family has a device matrix without 1s, and one row order for training and inference.
    bool legacy = false;
    std::vector<WeightRow> rows;
    /// The values of settings that no file gives.
    Settings usual;
    /// What MindFormers takes for sizes that a YAML leaves out.
    Settings standard;
    /// How Hugging Face's tensors are joined for training if no YAML says.
    Settings assumed;

    /// "decoder.layers."
    std::string_view layerPrefix() const { return legacy ? "model.layers." : "decoder.layers."; }
};

/// Simpler families come first.
std::span<const Family> families();
/// Families whose memory can be estimated, but which Shardscope does not lay out or convert.
std::span<const Family> countedFamilies();
/// Takes a model_type, or the type of a legacy model_config, in any letter case. Null if the family is unknown.
const Family* findFamily(std::string_view modelType);

} // namespace shardscope
