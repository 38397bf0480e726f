#include "core/formats/ocdbt.h"

#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/formats/weight_header.h"
#include "core/formats/zstd_frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace shardscope {
namespace {

/// Orbax allows nodes of 100 MB.
constexpr Index mostNodeBytes = Index{1} << 28;
constexpr Index mostKeys = Index{1} << 23;
constexpr Index mostKeyBytes = Index{1} << 30;
constexpr std::string_view manifestMagic = "\x0c\xdb\x3a\x2a";
constexpr std::string_view nodeMagic = "\x0c\xdb\x20\xde";

class TreeCursor {
public:
    explicit TreeCursor(std::string_view bytes)
        : m_rest(bytes)
    {
    }

    std::string_view rest() const { return m_rest; }

    std::string_view take(Index length)
    {
        if (length > std::ssize(m_rest))
            throw damagedFile("has a record of its index that is cut short");
        return std::exchange(m_rest, m_rest.substr(length)).substr(0, length);
    }

    Index byte() { return static_cast<unsigned char>(take(1).front()); }

    /// Sums of a few numbers must not overflow. No file is that large.
    Index number()
    {
        std::uint64_t value = 0;
        for (int shift = 0; shift < 70; shift += 7) {
            const auto next = static_cast<std::uint64_t>(byte());
            value |= (next & 0x7f) << shift;
            if (next < 0x80)
                return static_cast<Index>(std::min(value, std::uint64_t{1} << 60));
        }
        throw damagedFile("has a number without an end in its index");
    }

    /// How many entries follow. Each takes at least a byte.
    Index count()
    {
        const Index entries = number();
        if (entries > std::ssize(m_rest) || entries > mostKeys)
            throw damagedFile(fmt::format("has {} entries in a record of its index that cannot hold them", entries));
        return entries;
    }

    Shape numbers(Index entries)
    {
        Shape column(std::max<Index>(0, entries));
        std::ranges::generate(column, [this] { return number(); });
        return column;
    }

private:
    std::string_view m_rest;
};

/// A file, and the part of its path that the paths in its nodes inherit.
struct TreeFile {
    std::string path;
    std::string base;
};

class TreeReader {
public:
    TreeReader(Path folder, const Progress& progress)
        : m_folder(std::move(folder))
        , m_progress(progress)
    {
    }

    ValuesByKey read()
    {
        const Path path = m_folder / "manifest.ocdbt";
        namingFile(path, [&] {
            const std::string body = bodyOf(InputFile(path).readAll(mostNodeBytes), manifestMagic);
            TreeCursor cursor(body);
            cursor.take(16);
            if (cursor.number() != 0)
                throw InputError("format-unsupported", "is a numbered manifest, which is not read",
                                 "Save the checkpoint with Orbax's defaults.");
            cursor.numbers(2);
            cursor.byte();
            cursor.take(cursor.number() == 1 ? 4 : 0);
            const std::vector<TreeFile> files = filesAt(cursor, {});
            const Index versions = cursor.count();
            cursor.numbers(versions);
            const std::string_view heights = cursor.take(versions);
            const std::array columns{cursor.numbers(versions), cursor.numbers(versions), cursor.numbers(versions)};
            // An empty tree has no root.
            if (versions > 0 && columns[2].back() < Index{1} << 60)
                readNode(fileAt(files, columns[0].back()), {columns[1].back(), columns[1].back() + columns[2].back()},
                         static_cast<unsigned char>(heights.back()), {});
        });
        return std::move(m_values);
    }

private:
    static std::string bodyOf(const std::string& record, std::string_view magic)
    {
        std::uint32_t recorded = 0;
        if (record.size() < 18 || !record.starts_with(magic))
            throw damagedFile("has no record of OCDBT where its index needs one");
        const std::string_view covered = std::string_view(record).substr(0, record.size() - 4);
        std::memcpy(&recorded, &record[covered.size()], 4);
        if (const std::uint32_t computed = crc32c(covered); computed != recorded)
            throw InputError(
                "checksum-wrong",
                fmt::format("records the CRC-32C {:08x} for a part of the index, but its contents give {:08x}",
                            recorded, computed),
                "The file is damaged. Copy it again, or go back to an earlier checkpoint.");
        TreeCursor cursor(covered.substr(12));
        const Index version = cursor.number();
        const Index compression = cursor.number();
        if (version != 0 || compression > 1)
            throw InputError("format-unsupported", "has a newer version of OCDBT than Shardscope reads");
        return compression == 1 ? unpackZstd(cursor.rest(), mostNodeBytes) : std::string(cursor.rest());
    }

    /// Each text shares its beginning with the one before it.
    std::vector<std::string> textsAt(TreeCursor& cursor, const Shape& shared, const Shape& lengths)
    {
        std::vector<std::string> texts;
        for (std::size_t at = 0; at < lengths.size(); ++at) {
            std::string text = at == 0 ? "" : texts.back().substr(0, shared[at - 1]);
            spend(std::ssize(texts.emplace_back(text.append(cursor.take(lengths[at])))));
        }
        return texts;
    }

    void spend(Index bytes)
    {
        m_keyBytes += bytes + 64;
        if (m_keyBytes > mostKeyBytes)
            throw InputError("limit-exceeded", fmt::format("has an index of more than {}", bytesText(mostKeyBytes)));
    }

    std::vector<TreeFile> filesAt(TreeCursor& cursor, const std::string& inherited)
    {
        const Index count = cursor.count();
        const std::array columns{cursor.numbers(count - 1), cursor.numbers(count), cursor.numbers(count)};
        std::vector<TreeFile> files;
        for (const std::string& path : textsAt(cursor, columns[0], columns[1])) {
            spend(2 * std::ssize(inherited));
            files.push_back({inherited + path, inherited + path.substr(0, columns[2][files.size()])});
        }
        return files;
    }

    static const TreeFile& fileAt(const std::vector<TreeFile>& files, Index number)
    {
        if (number >= std::ssize(files))
            throw damagedFile("has an index that refers to a file which it does not list");
        const Path path(files[number].path);
        if (path.empty() || path.is_absolute() || std::ranges::count(path, Path("..")) > 0
            || path.native().find('\0') != std::string::npos)
            throw damagedFile(fmt::format("names the file {:.200}, which is outside its folder", path.string()));
        return files[number];
    }

    void readNode(const TreeFile& own, Range range, Index height, const std::string& prefix)
    {
        const Path path = m_folder / own.path;
        m_progress.report("Reading the index", 0, 1);
        namingFile(path, [&] {
            if (range.length() > mostNodeBytes || !m_visited.emplace(own.path, range.begin).second)
                throw damagedFile("has a node of the index that is too large, or that is used twice");
            const std::string body = bodyOf(InputFile(path).read(range.begin, range.length()), nodeMagic);
            TreeCursor cursor(body);
            if (cursor.byte() != height)
                throw damagedFile("has a node of the index at the wrong height");
            const std::vector<TreeFile> files = filesAt(cursor, own.base);
            const Index count = cursor.count();
            const std::array lengths{cursor.numbers(count - 1), cursor.numbers(count),
                                     cursor.numbers(height > 0 ? count : 0)};
            std::vector<std::string> keys = textsAt(cursor, lengths[0], lengths[1]);
            spend(count * std::ssize(prefix));
            if (height == 0)
                return readLeaf(cursor, path, files, keys, prefix);
            const std::array places{cursor.numbers(count), cursor.numbers(count), cursor.numbers(count)};
            for (Index at = 0; at < count; ++at)
                readNode(fileAt(files, places[0][at]), {places[1][at], places[1][at] + places[2][at]}, height - 1,
                         prefix + keys[at].substr(0, lengths[2][at]));
        });
    }

    void readLeaf(TreeCursor& cursor, const Path& path, const std::vector<TreeFile>& files,
                  const std::vector<std::string>& keys, const std::string& prefix)
    {
        const Shape lengths = cursor.numbers(std::ssize(keys));
        const Shape kinds = cursor.numbers(std::ssize(keys));
        const Index elsewhere = std::ssize(kinds) - std::ranges::count(kinds, 0);
        const std::array places{cursor.numbers(elsewhere), cursor.numbers(elsewhere)};
        for (std::size_t at = 0, next = 0; at < keys.size(); ++at) {
            StoredValue& value = m_values[prefix + keys[at]];
            if (kinds[at] == 0) {
                value = {path, {0, lengths[at]}, std::string(cursor.take(lengths[at]))};
            } else {
                value = {m_folder / fileAt(files, places[0][next]).path,
                         {places[1][next], places[1][next] + lengths[at]}};
                ++next;
            }
            spend(std::ssize(value.file.native()) + (value.inlined ? lengths[at] : 0));
        }
    }

    Path m_folder;
    const Progress& m_progress;
    ValuesByKey m_values;
    std::set<std::pair<std::string, Index>> m_visited;
    Index m_keyBytes = 0;
};

} // namespace

ValuesByKey readOcdbt(const Path& folder, const Progress& progress)
{
    return TreeReader(folder, progress).read();
}

std::uint32_t crc32c(std::string_view bytes)
{
    static constexpr auto table = [] {
        std::array<std::uint32_t, 256> made{};
        for (std::uint32_t value = 0; std::uint32_t& entry : made) {
            entry = value++;
            for (int bit = 0; bit < 8; ++bit)
                entry = (entry >> 1) ^ ((entry & 1) != 0 ? 0x82f63b78 : 0);
        }
        return made;
    }();
    std::uint32_t crc = ~std::uint32_t{0};
    for (const char byte : bytes)
        crc = (crc >> 8) ^ table[(crc ^ static_cast<unsigned char>(byte)) & 0xff];
    return ~crc;
}

} // namespace shardscope
