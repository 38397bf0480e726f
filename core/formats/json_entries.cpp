#include "core/formats/json_entries.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

namespace shardscope {
namespace {

using Keys = std::span<const std::string>;

/// Far above a mesh of the most devices, with a list of ranks and of tiles.
constexpr Index valuesPerEntry = 6 * limits::devices;

/// The handler of nlohmann::json::sax_parse, which fixes the names of its functions.
class EntryWalker {
public:
    EntryWalker(std::size_t length, std::size_t depth, const std::function<void(Keys, const Json&)>& visit,
                const std::function<bool(Keys)>& skip)
        : m_length(length)
        , m_depth(depth)
        , m_visit(visit)
        , m_skip(skip)
    {
    }

    bool null() { return scalar(nullptr); }
    bool boolean(bool value) { return scalar(value); }
    bool number_integer(Json::number_integer_t value) { return scalar(value); }
    bool number_unsigned(Json::number_unsigned_t value) { return scalar(value); }
    bool number_float(double value, const std::string&) { return scalar(value); }
    bool string(const std::string& value) { return scalar(value); }
    static bool binary(const Json::binary_t&) { return false; }
    bool start_array(std::size_t) { return open(Json::value_t::array); }
    bool end_array() { return close(); }
    bool end_object() { return close(); }

    bool start_object(std::size_t)
    {
        if (m_skipped || !m_open.empty() || m_keys.size() == m_depth)
            return open(Json::value_t::object);
        m_keys.emplace_back();
        return true;
    }

    bool key(const std::string& name)
    {
        if (m_skipped)
            return true;
        (m_open.empty() ? m_keys.back() : m_key) = name;
        if (m_open.empty() && m_skip && m_skip(m_keys))
            m_skipped = 0;
        return true;
    }

    bool parse_error(std::size_t position, const std::string&, const Json::exception& error) const
    {
        if (position > m_length)
            throw InputError("file-truncated",
                             fmt::format("is cut short: the JSON is unfinished after {}", countText(m_length, "byte")),
                             "Copy the file again. If it is still being written, wait for the job.");
        const std::string_view reason = error.what();
        throw InputError("json-invalid",
                         fmt::format("is not valid JSON: {:.300}", reason.substr(reason.find(']') + 2)));
    }

private:
    Json& place()
    {
        if (m_open.empty()) {
            m_values = 0;
            return m_entry;
        }
        if (++m_values > valuesPerEntry)
            throw InputError("limit-exceeded",
                             fmt::format("has an entry of more than {} values", numberText(valuesPerEntry)));
        return m_open.back()->is_array() ? m_open.back()->emplace_back() : (*m_open.back())[m_key];
    }

    bool scalar(Json value)
    {
        if (!m_skipped)
            place() = std::move(value);
        return finishValue();
    }

    bool open(Json::value_t type)
    {
        if (m_skipped)
            ++*m_skipped;
        else
            m_open.push_back(&(place() = Json(type)));
        return true;
    }

    bool close()
    {
        if (m_skipped) {
            --*m_skipped;
        } else if (m_open.empty()) {
            m_keys.pop_back();
            return true;
        } else {
            m_open.pop_back();
        }
        return finishValue();
    }

    bool finishValue()
    {
        if (m_skipped == 0)
            m_skipped.reset();
        else if (!m_skipped && m_open.empty())
            m_visit(m_keys, m_entry);
        return true;
    }

    std::size_t m_length;
    std::size_t m_depth;
    const std::function<void(Keys, const Json&)>& m_visit;
    const std::function<bool(Keys)>& m_skip;
    std::vector<std::string> m_keys;
    /// The entry being built, its unfinished containers and the key that comes next.
    Json m_entry;
    std::vector<Json*> m_open;
    std::string m_key;
    Index m_values = 0;
    /// Inside a skipped member, how many containers are open.
    std::optional<Index> m_skipped;
};

} // namespace

void forEachJsonEntry(std::string_view text, std::size_t depth, const std::function<void(Keys, const Json&)>& visit,
                      const std::function<bool(Keys)>& skip)
{
    checkJsonDepth(text);
    EntryWalker walker(text.size(), depth, visit, skip);
    Json::sax_parse(text, &walker);
}

} // namespace shardscope
