#include "core/check/check.h"
#include "core/family/families.h"
#include "core/frameworks/frameworks.h"
#include "core/report/model_text.h"
#include "tests/fuzz/fuzz.h"

namespace shardscope::fuzz {

/// A user's family file. A small model of a family that opens must be described and checked.
void readInput(std::string_view bytes)
{
    const Json config{{"model_type", addFamily(fileWith(bytes, "family.json")).modelType},
                      {"vocab_size", 32},
                      {"hidden_size", 16},
                      {"intermediate_size", 32},
                      {"num_hidden_layers", 2},
                      {"num_attention_heads", 4},
                      {"num_key_value_heads", 2}};
    const ShardedModel model = openModel({fileWith(config.dump(), "config.json")});
    require(!headlineText(model, memoryUseOf(model)).empty(), "no headline");
    checkModel(model);
}

} // namespace shardscope::fuzz
