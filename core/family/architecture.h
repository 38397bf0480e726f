#pragma once

#include "core/family/families.h"
#include <string>

namespace shardscope {

/// One model has other names, shapes and row orders in each form.
enum class Form { HuggingFace, Training, Inference };

/// What follows a model's layers.
enum class Head {
    Tokens,
    None,
    Score, ///< of a classifier or a reward model
    Unknown, ///< so the model may have any further weights
};

/// One tensor of a family's model.
struct Weight {
    const WeightRow* row = nullptr;
    /// -1 outside the layers. Prediction layers count from 0 again.
    Index layer = -1;
    bool predicts = false;
    /// In Hugging Face's form, which piece of the row the tensor is, and of which expert or repetition.
    std::size_t piece = 0;
    Index expert = 0;
    /// In that form, whether it has all pieces of all experts instead.
    bool joined = false;

    auto operator<=>(const Weight&) const = default;
};

/// What the tensors of a model are: a family, with sizes, in one form. Some sizes may be unknown.
struct Architecture {
    const Family* family = nullptr;
    Settings settings;
    Form form = Form::Training;
    /// Into how many tiles tp cuts a weight, and the width of an expert. Some row orders depend on that.
    Index tiles = 1;
    Index expertTiles = 1;
    /// True if the family and the sizes were read from the tensors' names and shapes, with no configuration.
    bool recognised = false;
    /// A place in the family's namings.
    std::size_t namingIndex = 0;
    Head head = Head::Tokens;
    /// Which layers have experts, linear attention or an indexer. Without an entry, experts follow the dense layers, no
    /// attention is linear, and every layer has the family's indexer.
    std::map<Site, std::vector<bool>> layerKinds;

    const Naming& naming() const { return family->namings[namingIndex]; }
    const std::vector<WeightRow>& rows() const { return naming().rows; }

    /// The setting, or else the family's usual value. A setting that has neither is 0.
    Index operator[](Setting setting) const;
    Architecture inForm(Form other) const;
    bool applies(const WeightRow& row) const;
    bool hasExperts() const;
    bool hasLatentAttention() const;
    bool hasTower() const;
    /// Whether the layer has the rows of this site.
    bool inLayer(Site site, Index layer) const;
    Index layersWith(Site site) const;
    /// Whether the model has this weight, given its sizes and switches.
    bool has(const Weight& weight) const;
    /// Whether the tensor is a head that is the embedding again.
    bool isTiedHead(const Weight& weight) const;
    const WeightRow& embedding() const;
    /// Whether the tensor has all pieces of its row.
    bool isJoined(const Weight& weight) const { return form != Form::HuggingFace || weight.joined; }
    /// How many numbers the row has in one layer. All sizes must be known.
    Index elementsOf(const WeightRow& row) const;

    /// The settings that weights() and their shapes need, but that are unknown.
    std::set<Setting> lacking() const;
    /// All tensors, without optimizer state. Throws InputError past the limit of entries.
    std::vector<Weight> weights() const;
    std::string nameOf(const Weight& weight) const;
    /// It goes by the name alone, so the model need not have that layer or that row.
    std::optional<Weight> find(std::string_view name) const;
    /// The same, but only for the names that the model's framework loads. Those have no wrapper.
    std::optional<Weight> findLoaded(std::string_view name) const;
    /// Whether transformers loads the model without a word about this tensor, although it does not use it.
    bool passesOver(std::string_view name) const;

    std::vector<Formula> shapeFormula(const Weight& weight) const;
    /// None if a size is unknown.
    std::optional<Shape> shapeOf(const Weight& weight) const;
    /// One for each dimension; none at all if a size is unknown, or the tiles do not divide it.
    std::vector<Bands> bandsOf(const Weight& weight) const;
    /// The dimension along which the pieces are joined.
    std::size_t bandedDim(const Weight& weight) const;
    /// Whether the row's bands are ordered within each tile, so that the order depends on tp.
    bool isTiled(const WeightRow& row) const;
    bool hasTiledRows() const;
    /// Whether rows are moved in a way that bandsOf() does not describe.
    bool isShuffled(const WeightRow& row) const;

private:
    std::optional<Weight> findExactly(std::string_view name) const;
    /// Takes the layer's part from the front of a name.
    Weight takeLayer(std::string_view& name) const;
    bool isUsed(const WeightRow& row) const;
    /// How many experts or repetitions a layer has of the row.
    Index copiesOf(const WeightRow& row) const;
    void addWeights(std::vector<Weight>& all, Weight weight) const;
};

} // namespace shardscope
