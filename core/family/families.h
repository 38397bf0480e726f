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

/// One of Hugging Face's tensors, as a band of a trainer's weight.
struct HuggingFaceTensor {
    /// Below the layer. It is empty if Hugging Face has no such tensor. An expert's number replaces "{}".
    std::string name;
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
    /// The trainer's name below the layer. It is empty if the trainer has no such tensor.
    std::string name;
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
    std::string alias;
};

/// How one framework names and joins the weights of a family.
struct Naming {
    /// "mindformers"
    std::string name;
    /// Where names fit several families, those with a lower order win.
    Index order = 0;
    /// "decoder.layers."
    std::string layerPrefix;
    /// MindFormers' legacy models have a device matrix without 1s, and one row order for training and inference.
    bool legacy = false;
    /// No trainer has its own names for the family, so the model has only Hugging Face's form.
    bool keepsNames = false;
    std::vector<WeightRow> rows;
};

/// A kind of model, such as Qwen3. Each is a file in resources/families. docs/families.md describes the keys.
struct Family {
    std::string modelType;
    std::string title;
    /// The class that transformers loads the model with.
    std::string modelClass;
    /// In Hugging Face's names.
    std::string layerPrefix;
    /// By their order. A configuration describes the first.
    std::vector<Naming> namings;
    /// The family's own keys for settings.
    std::map<std::string, Setting> keys;
    /// The values of settings that no file gives.
    Settings usual;
    /// The same for sizes that follow from others.
    std::map<Setting, Formula> derived;
    /// The values of settings that transformers does not read for this family.
    Settings fixed;
    /// What MindFormers takes for sizes that a YAML leaves out.
    Settings standard;
    /// How Hugging Face's tensors are joined for training if no YAML says.
    Settings assumed;
    /// The other keys of config.json that change the model's output, with their defaults. Null if they are unknown.
    Json computesWith;
    /// If one of these keys is on, the model has weights that the rows do not describe.
    std::vector<std::string> unsupported;

    bool keepsNames() const { return namings.front().keepsNames; }
};

/// Simpler families come first.
std::span<const Family> families();
/// Takes a model_type, or the type of a legacy model_config, in any letter case. Null if the family is unknown.
const Family* findFamily(std::string_view modelType);

} // namespace shardscope
