#pragma once

#include "core/base/files.h"
#include "core/family/bands.h"
#include "core/family/formula.h"
#include <span>

namespace shardscope {

/// Where a weight is in the model.
enum class Site {
    Embedding,
    Tower, ///< in a vision tower, or between that and the text model
    EveryLayer,
    DenseLayer,
    ExpertLayer,
    AttentionLayer, ///< in the layers whose attention is not linear
    LinearLayer,
    IndexerLayer,
    PredictionLayer,
    FinalNorm, ///< or anything else that follows the layers, apart from the head
    Head,
};

constexpr bool isInLayer(Site site)
{
    return site >= Site::EveryLayer && site <= Site::PredictionLayer;
}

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
    /// The name of Hugging Face's tensor that has all pieces, for all experts. It is empty if there is none.
    std::string joinedName;
    /// Whether Hugging Face has only that tensor. The pieces' names then only tell them apart.
    bool alwaysJoined = false;
    /// The other dimension. A vector has none.
    std::optional<Formula> across;
    /// The dimensions after those two, as of a convolution.
    std::vector<Formula> further;
    /// How often a tower has the weight. The number replaces "{}" in its name.
    Formula repeats;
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
    /// Unless the job keeps its vocabulary whole, all devices of a stage divide the head.
    bool spreadsHead = false;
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
    /// The types of a legacy job's model_config and arch. They are empty if no such job has the family.
    std::string legacyType;
    std::string legacyClass;
    /// No config.json has this type.
    bool trainerOnly = false;
    /// In Hugging Face's names.
    std::string layerPrefix;
    /// By their order. A configuration describes the first.
    std::vector<Naming> namings;
    /// The member of config.json that has the sizes of the text model. It is empty if they are at the top.
    std::string textSection;
    /// Whether they are at the top if that member is absent.
    bool textMayBeAtTop = false;
    /// The keys that give another setting than usual.
    std::map<std::string, Setting> keys;
    /// The values of settings that no file gives.
    Settings usual;
    /// What transformers takes for settings that config.json leaves out. Each of the family's own settings is here.
    std::map<Setting, Formula> defaults;
    /// The values of settings that transformers does not read for this family.
    std::map<Setting, Formula> fixed;
    /// The names of the rules that say which layers are of which kind.
    std::vector<std::string> layerRules;
    /// What MindFormers takes for sizes that a YAML leaves out.
    Settings standard;
    /// How Hugging Face's tensors are joined for training if no YAML says.
    Settings assumed;
    /// The other keys of config.json that change the model's output, with their defaults. Null if they are unknown.
    Json computesWith;
    /// If one of these keys is on, the model has weights that the rows do not describe. After "not ", that is so if it
    /// is off.
    std::vector<std::string> unsupported;
    /// Parts of names that transformers also loads, each with the part that it saves instead. A part that begins with a
    /// dot can be anywhere in a name. Any other is at its start.
    std::vector<std::pair<std::string, std::string>> renames;
    /// Patterns of the tensors that transformers passes over.
    std::vector<std::string> ignored;
    /// Whether transformers loads packed experts both transposed and not.
    bool turnsExperts = false;

    // These say where transformers' plan for tensor parallelism differs from the rows' splits.
    /// The starts of the names of the weights that it leaves whole.
    std::vector<std::string> wholeInPlan;
    /// It gathers the heads after their projection, so tp need not divide them.
    bool gathersHeads = false;
    bool cutsExperts = false;
    /// Without a plan, transformers cuts nothing. A step then follows the rows, as Megatron does.
    bool hasPlan = true;

    /// The content of the user's file. Null for a family that comes with the program.
    Json file;

    bool keepsNames() const { return namings.front().keepsNames; }
    /// Whether tp cuts the row's weights. Experts are a matter of their own.
    bool isCutByTp(const WeightRow& row) const;
};

/// Simpler families come first.
std::span<const Family> families();
/// Takes a model_type, or the type of a legacy model_config, in any letter case. Null if the family is unknown.
const Family* findFamily(std::string_view modelType);

// A user's family lasts until the program ends. A mistake in its file gives an InputError.

/// Whether the file is meant as a family's, although it may have mistakes. It never throws.
bool isFamilyFile(const Path& file);
/// From now on, findFamily() gives it for its type.
const Family& addFamily(const Path& file);
/// For a family that a scene brings. findFamily() does not give it.
const Family& familyOfScene(const Json& file);

} // namespace shardscope
