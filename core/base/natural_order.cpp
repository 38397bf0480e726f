#include "core/base/natural_order.h"

#include "core/base/text.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

namespace shardscope {
namespace {

constexpr std::size_t chunkBytes = 7;

std::size_t digitsFrom(std::string_view text, std::size_t at)
{
    return std::find_if_not(text.begin() + at, text.end(), isDigit) - (text.begin() + at);
}

/// Keys compare byte by byte as their texts do naturally: each number has its length in front.
void appendKey(std::string& keys, std::string_view text)
{
    constexpr std::size_t longestInByte = 255;
    while (!text.empty()) {
        const std::size_t letters = std::ranges::find_if(text, isDigit) - text.begin();
        const std::size_t digits = digitsFrom(text, letters);
        keys += text.substr(0, letters);
        if (digits > 0) {
            keys += '0';
            keys.append(digits / longestInByte, '\xff') += static_cast<char>(digits % longestInByte);
            keys += text.substr(letters, digits);
        }
        text.remove_prefix(letters + digits);
    }
}

/// The key's first bytes, and in the lowest byte how many those are, so that a key comes before its extensions.
std::uint64_t chunkOf(std::string_view key)
{
    std::uint64_t chunk = 0;
    for (std::size_t at = 0; at < chunkBytes; ++at)
        chunk = (chunk | (at < key.size() ? static_cast<unsigned char>(key[at]) : 0U)) << 8;
    return chunk | std::min(key.size(), chunkBytes);
}

} // namespace

bool naturalLess(std::string_view left, std::string_view right)
{
    constexpr std::size_t word = 8;
    const std::size_t common = std::min(left.size(), right.size());
    std::size_t at = 0;
    while (at + word <= common && std::memcmp(&left[at], &right[at], word) == 0)
        at += word;
    while (at < common && left[at] == right[at])
        ++at;
    if (at == common)
        return left.size() < right.size();
    // Of two numbers the one with fewer digits comes first, which keeps "1" and "01" apart.
    if ((isDigit(left[at]) && isDigit(right[at])) || (at > 0 && isDigit(left[at - 1]))) {
        const std::size_t ours = digitsFrom(left, at);
        const std::size_t theirs = digitsFrom(right, at);
        if (ours != theirs)
            return ours < theirs;
    }
    return static_cast<unsigned char>(left[at]) < static_cast<unsigned char>(right[at]);
}

std::vector<std::size_t> naturalOrder(std::size_t count, const std::function<std::string_view(std::size_t)>& textOf,
                                      const Progress& progress)
{
    using Entry = std::pair<std::uint64_t, std::size_t>;
    std::string keys;
    std::vector<std::size_t> starts(count + 1);
    std::vector<Entry> entries(count);
    for (std::size_t item = 0; item < count; ++item) {
        progress.step("Sorting", item, item, 2 * count);
        appendKey(keys, textOf(item));
        starts[item + 1] = keys.size();
        entries[item].second = item;
    }
    // Names share long beginnings. Sorting by a chunk at a time reads each byte once, not once per comparison.
    std::vector<std::pair<std::span<Entry>, std::size_t>> tied{{entries, 0}};
    while (!tied.empty()) {
        const auto [group, depth] = tied.back();
        tied.pop_back();
        progress.report("Sorting", 2 * count - (group.data() - entries.data()) - group.size(), 2 * count);
        for (auto& [chunk, item] : group)
            chunk = chunkOf({keys.data() + starts[item] + depth, keys.data() + starts[item + 1]});
        if (!std::ranges::is_sorted(group))
            std::ranges::stable_sort(group, {}, &Entry::first);
        for (auto first = group.begin(); first != group.end();) {
            const auto end =
                std::find_if(first, group.end(), [&](const Entry& entry) { return entry.first != first->first; });
            if (end - first > 1 && (first->first & 0xffU) == chunkBytes)
                tied.emplace_back(std::span(first, end), depth + chunkBytes);
            first = end;
        }
    }
    starts.pop_back();
    std::ranges::transform(entries, starts.begin(), &Entry::second);
    return starts;
}

} // namespace shardscope
