#include "core/training/request.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

namespace shardscope {
namespace {

const std::array countKeys{std::pair("zero", &TrainingRequest::zero),
                           std::pair("micro_batches", &TrainingRequest::microBatches),
                           std::pair("micro_batch_size", &TrainingRequest::microBatchSize),
                           std::pair("sequence", &TrainingRequest::sequence),
                           std::pair("chunks", &TrainingRequest::chunks),
                           std::pair("recompute_layers", &TrainingRequest::recomputedLayers),
                           std::pair("lora", &TrainingRequest::lora),
                           std::pair("sequence_pieces", &TrainingRequest::sequencePieces)};
const std::array switchKeys{std::pair("sequence_parallel", &TrainingRequest::sequenceParallel),
                            std::pair("recompute", &TrainingRequest::recompute),
                            std::pair("selective_recompute", &TrainingRequest::selectiveRecompute),
                            std::pair("ends_as_layers", &TrainingRequest::endsAreLayers)};

/// A number times the factor of the unit after it. Spaces and letter case do not matter.
std::optional<double> scaledNumber(std::string_view text, const std::map<std::string, double>& units)
{
    std::string plain = lowerCase(text);
    std::erase_if(plain,
                  [](char letter) { return letter == ' ' || letter == '_' || (letter >= '\t' && letter <= '\r'); });
    double number = 0;
    const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
    const auto unit = error == std::errc() && std::isfinite(number) ? units.find(end) : units.end();
    return unit == units.end() ? std::nullopt : std::optional(number * unit->second);
}

std::string lettersAndDigits(std::string_view text)
{
    std::string plain = lowerCase(text);
    std::erase_if(plain, [](char letter) { return letter == '-' || letter == '_' || letter == ' '; });
    return plain;
}

} // namespace

Json requestJson(const TrainingRequest& request)
{
    Json json{
        {"model", request.model}, {"degrees", request.degrees}, {"kernels", request.plainKernels ? "plain" : "fused"}};
    const auto addGiven = [&](const auto& keys) {
        for (const auto& [key, member] : keys) {
            if (request.*member)
                json[key] = *(request.*member);
        }
    };
    addGiven(countKeys);
    addGiven(switchKeys);
    if (!request.trainer.empty())
        json["trainer"] = request.trainer;
    if (request.schedule)
        json["schedule"] = scheduleNames[static_cast<std::size_t>(*request.schedule)];
    return json;
}

TrainingRequest requestFromJson(const Json& json)
{
    TrainingRequest request;
    for (const auto& entry : json.items()) {
        const std::string& key = entry.key();
        const Json& value = entry.value();
        const auto isKey = [&](const auto& pair) { return key == pair.first; };
        const std::string word = value.is_string() ? lowerCase(value.get<std::string>()) : "";
        const auto schedule = static_cast<std::size_t>(std::ranges::find(scheduleNames, word) - scheduleNames.begin());
        if (const auto* count = std::ranges::find_if(countKeys, isKey); count != countKeys.end())
            request.*count->second = jsonInteger(value, key);
        else if (const auto* flag = std::ranges::find_if(switchKeys, isKey);
                 flag != switchKeys.end() && value.is_boolean())
            request.*flag->second = value.get<bool>();
        else if (key == "model" || key == "degrees")
            (key == "model" ? request.model : request.degrees) = jsonString(value, key);
        else if (key == "kernels" && (word == "plain" || word == "fused"))
            request.plainKernels = word == "plain";
        else if (key == "trainer" && findHabits(word))
            request.trainer = word;
        else if (key == "schedule" && schedule < scheduleNames.size())
            request.schedule = static_cast<ScheduleKind>(schedule);
        else
            throw InputError("step-invalid",
                             fmt::format("training cannot have \"{:.40}\": {:.40}", key, jsonText(value)),
                             "See the keys of a slide in the manual.");
    }
    return request;
}

const std::vector<Preset>& presets()
{
    static const std::vector<Preset> all = [] {
        const std::map<std::string, std::string_view> files{
#include "core/training/habits.h"
#include "presets.inc"
        };
        std::vector<Preset> read;
        for (const auto& [name, text] : files) {
            const Json config = parseJson(text);
            Json example = config["example"];
            example.update({{"model", name}, {"sequence_parallel", true}});
            read.push_back({name, config["title"], config, requestFromJson(example)});
        }
        std::ranges::sort(read, {}, [](const Preset& preset) {
            return std::pair<bool, Json>(preset.config["model_type"] != "llama", preset.config["hidden_size"]);
        });
        return read;
    }();
    return all;
}

const Preset* findPreset(std::string_view name)
{
    const auto found = std::ranges::find(presets(), lettersAndDigits(name),
                                         [](const Preset& preset) { return lettersAndDigits(preset.name); });
    return found == presets().end() ? nullptr : &*found;
}

double parseBytes(std::string_view text)
{
    static const std::map<std::string, double> units{{"", 1},         {"b", 1},       {"kb", 1e3},     {"mb", 1e6},
                                                     {"gb", 1e9},     {"tb", 1e12},   {"kib", 0x1p10}, {"mib", 0x1p20},
                                                     {"gib", 0x1p30}, {"tib", 0x1p40}};
    // A small number without a unit is hardly meant as bytes.
    const double bytes = scaledNumber(text, units).value_or(0);
    if (bytes < 2048 || bytes > 1e18)
        throw InputError("step-invalid", fmt::format("\"{:.40}\" is not an amount of memory", text),
                         "Write it with its unit, such as 64GiB or 80GB.");
    return bytes;
}

std::optional<Index> parseParameterCount(std::string_view text)
{
    static const std::map<std::string, double> units{{"", 1}, {"k", 1e3}, {"m", 1e6}, {"b", 1e9}, {"t", 1e12}};
    const std::optional<double> count = scaledNumber(text, units);
    if (count && (*count < 1 || *count > 1e15 || std::abs(*count - std::round(*count)) > 0.2))
        throw InputError("step-invalid",
                         fmt::format("\"{:.40}\" is not a whole number of parameters from 1 to 1,000 T", text),
                         "Write it like 7.5B.");
    return count ? std::optional<Index>(std::llround(*count)) : std::nullopt;
}

} // namespace shardscope
