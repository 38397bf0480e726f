#include "core/base/json_reader.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace shardscope {
namespace {

/// Far above a mesh of the most devices, with a list of ranks and of tiles.
constexpr Index valuesPerVisit = 6 * limits::devices;

/// The place of the closing quote, or the end of the text.
std::size_t endOfString(std::string_view text, std::size_t quote)
{
    std::size_t at = quote + 1;
    while (at < text.size() && text[at] != '"')
        at += text[at] == '\\' ? 2 : 1;
    return std::min(at, text.size());
}

void checkOutline(std::string_view text, const JsonRoutes& routes)
{
    std::array<Index, limits::jsonDepth + 1> commas{};
    std::array<std::string, 1> section;
    Index depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '"') {
            const std::size_t quote = std::exchange(at, endOfString(text, at));
            if (depth == 1)
                section[0] = text.substr(quote + 1, at - quote - 1);
        } else if (letter == ']' || letter == '}') {
            depth = std::max<Index>(0, depth - 1);
        } else if (letter == '[' || letter == '{') {
            if (++depth > limits::jsonDepth)
                throw InputError(
                    "limit-exceeded",
                    fmt::format("the JSON is nested more than {} levels deep, at byte {}", limits::jsonDepth, at));
            commas[depth] = 0;
        } else if (letter == ',' && depth > 0 && ++commas[depth] == limits::entries
                   && (depth == 1 || !routes.useOf || routes.useOf(section, true) != JsonUse::Skip)) {
            throw InputError("limit-exceeded",
                             fmt::format("has a list or an object with more entries than the limit of {}, at byte {}",
                                         numberText(limits::entries), at));
        }
    }
}

/// A value's own destructor allocates, which would end the process just when memory has run out.
void dismantle(Json& value)
{
    if (!value.is_structured())
        return;
    for (Json& member : value)
        dismantle(member);
    value.clear();
}

/// The handler of nlohmann::json::sax_parse, which fixes the names of its functions.
class JsonBuilder {
public:
    JsonBuilder(std::size_t length, const JsonRoutes& routes, const Progress& progress)
        : m_length(length)
        , m_routes(routes)
        , m_progress(progress)
    {
    }
    ~JsonBuilder()
    {
        dismantle(kept);
        dismantle(m_visited);
    }
    JsonBuilder(const JsonBuilder&) = delete;
    JsonBuilder& operator=(const JsonBuilder&) = delete;

    bool null() { return scalar(nullptr); }
    bool boolean(bool value) { return scalar(value); }
    bool number_integer(Json::number_integer_t value) { return scalar(value); }
    bool number_unsigned(Json::number_unsigned_t value) { return scalar(value); }
    bool number_float(double value, const std::string&) { return scalar(value); }
    bool string(const std::string& value) { return scalar(value); }
    static bool binary(const Json::binary_t&) { return false; }
    bool start_array(std::size_t) { return open(Json::value_t::array); }
    bool start_object(std::size_t) { return open(Json::value_t::object); }
    bool end_array() { return close(); }
    bool end_object() { return close(); }

    bool key(const std::string& name)
    {
        m_key = name;
        return true;
    }

    bool parse_error(std::size_t position, const std::string&, const Json::exception& error) const
    {
        if (m_routes.generated && position > m_length)
            throw InputError("file-truncated",
                             fmt::format("is cut short: the JSON is unfinished after {}", countText(m_length, "byte")),
                             "Copy the file again. If it is still being written, wait for the job.");
        const std::string_view reason = error.what();
        throw InputError("json-invalid",
                         fmt::format("is not valid JSON: {:.300}", reason.substr(reason.find(']') + 2)));
    }

    Json kept;
    /// How far the parser has read.
    std::size_t position = 0;

private:
    struct Container {
        /// Null if it is skipped.
        Json* value = nullptr;
        Index members = 0;
    };

    /// Where the next value goes, or null if it is skipped.
    Json* place(bool isObject)
    {
        m_progress.step("Reading", ++m_values, position, m_length);
        if (m_open.empty())
            return &kept;
        Container& parent = m_open.back();
        if (m_use == JsonUse::Keep && m_routes.useOf) {
            m_path.resize(m_open.size());
            m_path.back() = parent.value->is_array() ? std::to_string(parent.members++) : m_key;
            m_use = m_routes.useOf(m_path, isObject);
            m_visitBegan = m_values;
            if (m_use == JsonUse::Visit)
                return &m_visited;
        }
        if (m_use == JsonUse::Skip)
            return nullptr;
        if (m_use == JsonUse::Visit && m_values - m_visitBegan > valuesPerVisit)
            throw InputError("limit-exceeded",
                             fmt::format("has an entry of more than {} values", numberText(valuesPerVisit)));
        return parent.value->is_array() ? &parent.value->emplace_back() : &(*parent.value)[m_key];
    }

    bool scalar(Json value)
    {
        if (Json* target = place(false))
            *target = std::move(value);
        return finishValue();
    }

    bool open(Json::value_t type)
    {
        Json* target = place(type == Json::value_t::object);
        if (target)
            *target = Json(type);
        m_open.push_back({target});
        return true;
    }

    bool close()
    {
        m_open.pop_back();
        return finishValue();
    }

    bool finishValue()
    {
        if (m_open.size() == m_path.size() && std::exchange(m_use, JsonUse::Keep) == JsonUse::Visit) {
            m_routes.visit(m_path, m_visited);
            dismantle(m_visited);
        }
        return true;
    }

    std::size_t m_length;
    const JsonRoutes& m_routes;
    const Progress& m_progress;
    std::vector<Container> m_open;
    std::string m_key;
    /// The last value that was asked about, and the answer until that value is complete.
    std::vector<std::string> m_path;
    JsonUse m_use = JsonUse::Keep;
    Json m_visited;
    Index m_values = 0;
    Index m_visitBegan = 0;
};

/// The parser does not tell how far it is, so its input does.
struct CountingIterator : std::iterator_traits<const char*> {
    std::string_view::const_iterator at;
    std::size_t* count;

    const char& operator*() const { return *at; }
    bool operator==(const CountingIterator& other) const { return at == other.at; }
    CountingIterator& operator++()
    {
        ++at;
        ++*count;
        return *this;
    }

    using iterator_category = std::input_iterator_tag;
};

} // namespace

Json readJson(std::string_view text, const JsonRoutes& routes, const Progress& progress)
{
    checkOutline(text, routes);
    JsonBuilder builder(text.size(), routes, progress);
    Json::sax_parse(CountingIterator{{}, text.begin(), &builder.position}, CountingIterator{{}, text.end(), nullptr},
                    &builder);
    return std::move(builder.kept);
}

} // namespace shardscope
