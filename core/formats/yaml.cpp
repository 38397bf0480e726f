#include "core/formats/yaml.h"
#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include <algorithm>
#include <charconv>
#include <cmath>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>
#include <sstream>
#include <utility>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

namespace shardscope {
namespace {

InputError yamlError(const YAML::Mark& mark, std::string_view message)
{
    return {"yaml-invalid", fmt::format("line {}, column {}: {}", mark.line + 1, mark.column + 1, message),
            "Correct the YAML. Indent with plain spaces, not tabs, and put a plain space after each colon."};
}

/// What YAML 1.1 makes of text without quotes.
Json plainValue(const std::string& text)
{
    std::string word = lowerCase(text);
    if (word == "true" || word == "yes" || word == "on")
        return true;
    if (word == "false" || word == "no" || word == "off")
        return false;
    std::erase(word, '_');
    const char* const first = word.data() + (word.starts_with('+') ? 1 : 0);
    const char* const end = word.data() + word.size();
    const auto isAll = [&](std::from_chars_result read) { return read.ptr == end && read.ec == std::errc(); };
    if (Index number = 0; isAll(std::from_chars(first, end, number, word.starts_with('0') ? 8 : 10)))
        return number;
    if (double number = 0; isAll(std::from_chars(first, end, number)) && std::isfinite(number))
        return number;
    return text;
}

class YamlBuilder : public YAML::EventHandler {
public:
    std::optional<Json> document;

    void OnDocumentStart(const YAML::Mark&) override {}
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add({}, anchor, mark); }
    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override
    {
        add({tag == "!" || tag.ends_with(":str") ? Json(text) : plainValue(text), 1 + std::ssize(text) / 64}, anchor,
            mark);
    }
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override
    {
        if (!m_anchors.contains(anchor))
            throw yamlError(mark, "this alias is inside the value that it names");
        add(m_anchors.at(anchor), YAML::NullAnchor, mark);
    }
    void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value) override
    {
        open(Json::array(), anchor, mark);
    }
    void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value) override
    {
        open(Json::object(), anchor, mark);
    }
    void OnSequenceEnd() override { close(); }
    void OnMapEnd() override { close(); }

private:
    struct Value {
        Json json;
        Index size = 1;
        Index depth = 0;
    };
    struct Open {
        Value value;
        YAML::anchor_t anchor;
        YAML::Mark mark;
        std::optional<std::string> key;
        /// What the map's merge keys bring. Its own keys win over these.
        Json merged = Json::object();
    };

    static void requireWithinLimits(bool within, const YAML::Mark& mark)
    {
        if (!within)
            throw InputError(
                "limit-exceeded",
                fmt::format("line {}: the YAML has more than {} values or {} levels, with its aliases written out",
                            mark.line + 1, numberText(limits::yamlValues), limits::jsonDepth),
                "Check that it is a MindFormers configuration.");
    }

    void open(Json empty, YAML::anchor_t anchor, const YAML::Mark& mark)
    {
        requireWithinLimits(m_open.size() < limits::jsonDepth, mark);
        m_open.push_back({{std::move(empty)}, anchor, mark});
    }

    void close()
    {
        Open done = std::move(m_open.back());
        m_open.pop_back();
        if (!done.merged.empty())
            done.value.json.insert(done.merged.begin(), done.merged.end());
        m_values -= done.value.size - 1;
        add(std::move(done.value), done.anchor, done.mark);
    }

    void add(Value value, YAML::anchor_t anchor, const YAML::Mark& mark)
    {
        m_values += anchor == YAML::NullAnchor ? value.size : 2 * value.size;
        requireWithinLimits(m_values <= limits::yamlValues && value.depth <= limits::jsonDepth, mark);
        if (anchor != YAML::NullAnchor)
            m_anchors[anchor] = value;
        if (m_open.empty()) {
            if (document && !value.json.is_null())
                throw yamlError(mark, "a second document begins here, but a configuration is one document");
            if (!document)
                document = std::move(value.json);
            return;
        }
        Open& parent = m_open.back();
        parent.value.size += value.size;
        parent.value.depth = std::max(parent.value.depth, value.depth + 1);
        if (parent.value.json.is_array())
            parent.value.json.push_back(std::move(value.json));
        else if (!parent.key && value.json.is_structured())
            throw yamlError(mark, "a key must be a word or a number, but this one is a map or a list");
        else if (!parent.key)
            parent.key = value.json.is_string() ? value.json.get<std::string>() : jsonText(value.json);
        else if (const std::string key = *std::exchange(parent.key, {}); key != "<<")
            parent.value.json[key] = std::move(value.json);
        else
            parent.merged.update(mergedMaps(value.json, mark));
    }

    /// Within one merge key the earlier map wins. Of two merge keys the later one wins, as in PyYAML.
    static Json mergedMaps(const Json& others, const YAML::Mark& mark)
    {
        Json map = Json::object();
        for (const Json& other : others.is_array() ? others : Json::array({others})) {
            if (!other.is_object())
                throw yamlError(mark, "\"<<\" must name a map or a list of maps");
            map.insert(other.begin(), other.end());
        }
        return map;
    }

    std::vector<Open> m_open;
    std::map<YAML::anchor_t, Value> m_anchors;
    Index m_values = 0;
};

/// `chain` has the files that led to this one.
Json readWithBases(const Path& path, std::vector<Path> chain, std::vector<Path>& files)
{
    Json own = namingFile(path, [&] { return parseYaml(InputFile(path).readAll(limits::configurationBytes)); });
    if (!own.is_object())
        throw fileError(path, own.is_null() ? "file-empty" : "file-wrong-kind",
                        own.is_null() ? "is empty" : "has no keys, so it is no MindFormers configuration",
                        "Give the YAML that the job is started with.");
    files.push_back(path);
    chain.push_back(path);
    const Json bases = own.value("base_config", Json());
    Json merged = Json::object();
    for (const Json& name : bases.is_array() ? bases : Json::array({bases})) {
        const std::string text =
            name.is_null() ? "" : namingFile(path, [&] { return jsonString(name, "base_config"); });
        if (text.empty())
            continue;
        const Path base = path.parent_path() / text;
        std::error_code ignored;
        if (!std::filesystem::exists(base, ignored))
            throw fileError(path, "config-base-missing",
                            fmt::format("base_config names {}, which does not exist", base.string()),
                            "Copy that file there too. The path begins in the folder of the YAML that names it.");
        if (std::ranges::any_of(chain,
                                [&](const Path& file) { return std::filesystem::equivalent(file, base, ignored); })) {
            std::vector<std::string> names(chain.size());
            std::ranges::transform(chain, names.begin(), [](const Path& file) { return file.filename().string(); });
            throw fileError(
                path, "config-base-cycle",
                fmt::format("base_config makes a cycle: {} → {}", fmt::join(names, " → "), base.filename().string()),
                "Remove base_config from one of these files.");
        }
        if (std::ssize(files) >= limits::yamlFiles)
            throw fileError(path, "limit-exceeded",
                            fmt::format("base_config leads to more than {} files", limits::yamlFiles),
                            "Use fewer base files.");
        merged.update(readWithBases(base, chain, files));
    }
    overlay(merged, own);
    return merged;
}

} // namespace

Json parseYaml(std::string_view text)
{
    // YAML takes a lone CR for the end of a line, but yaml-cpp does not.
    std::string lines(text);
    for (std::size_t at = lines.find('\r'); at != std::string::npos; at = lines.find('\r', at + 1))
        lines[at] = lines[at + 1] == '\n' ? '\r' : '\n';
    std::istringstream stream(lines);
    YamlBuilder builder;
    try {
        YAML::Parser parser(stream);
        if (parser.HandleNextDocument(builder))
            parser.HandleNextDocument(builder);
    } catch (const YAML::Exception& error) {
        throw yamlError(error.mark, error.msg);
    }
    return builder.document.value_or(Json());
}

Json readYamlWithBases(const Path& path, std::vector<Path>& files)
{
    return readWithBases(path, {}, files);
}

} // namespace shardscope
