#include "core/model/file_map.h"

#include "core/base/natural_order.h"
#include "core/model/names.h"

#include <algorithm>
#include <set>

namespace shardscope {
namespace {

constexpr std::string_view otherKind = "Other";

/// "exp_avg" for "optimizer.state.w.exp_avg", and "adam_m" for "adam_m.w".
std::string_view kindOf(const ShardedModel& model, std::string_view name)
{
    const Parameter* parameter = model.find(name);
    if (parameter ? parameter->role == Role::Weight : !isKnownState(name) && !isCounterName(name))
        return "Weights";
    const std::string_view weight = parameter ? weightNameOf(*parameter) : name;
    const std::size_t at = name.find(weight);
    if (weight == name || at == std::string_view::npos || name.ends_with(".step"))
        return otherKind;
    return name.ends_with(weight) ? name.substr(0, name.size() - weight.size() - 1)
                                  : name.substr(at + weight.size() + 1);
}

class FileMapper {
public:
    explicit FileMapper(const ShardedModel& model)
        : m_model(model)
        , m_checkpoint(*model.checkpoint)
        , m_map{.kinds = {"Weights"}, .hasFlatRuns = m_checkpoint.hasFlatRuns}
    {
        for (const Path& path : m_checkpoint.files) {
            const auto stamp = m_checkpoint.stamps.find(path);
            const FileStamp known = stamp != m_checkpoint.stamps.end() ? stamp->second : stampOf(path);
            m_rows.push_back({{.name = nameOf(path), .bytes = static_cast<Index>(known.size)}});
        }
    }

    FileMap make(const Progress& progress)
    {
        std::set<std::string_view> names(m_checkpoint.names.begin(), m_checkpoint.names.end());
        for (const Parameter& parameter : m_model.parameters) {
            if (parameter.storage == Storage::Absent && !isKnownState(parameter.name))
                names.insert(parameter.name);
        }
        for (const std::string_view name : names)
            m_map.tensors.push_back({std::string(name)});
        sortByName(m_map.tensors, progress);
        for (FileMap::Tensor& tensor : progress.over("Listing slices", m_map.tensors))
            add(tensor);
        putOtherKindLast();
        placeLostParts();
        takeRows();
        return std::move(m_map);
    }

private:
    struct Row {
        FileMap::File file;
        /// Each with its first byte in the file.
        std::vector<std::pair<Index, FileMap::Box>> boxes;
    };

    std::string nameOf(const Path& path) const
    {
        return (path == m_checkpoint.path ? path.filename() : path.lexically_relative(m_checkpoint.path)).string();
    }

    Index placeOfKind(std::string_view kind)
    {
        constexpr std::size_t mostKinds = 6;
        std::vector<std::string>& kinds = m_map.kinds;
        if (std::ranges::count(kinds, kind) == 0 && kinds.size() >= mostKinds)
            kind = otherKind;
        if (std::ranges::count(kinds, kind) == 0)
            kinds.emplace_back(kind);
        return std::ranges::find(kinds, kind) - kinds.begin();
    }

    void putOtherKindLast()
    {
        const Index other = std::ranges::find(m_map.kinds, otherKind) - m_map.kinds.begin();
        if (other == std::ssize(m_map.kinds))
            return;
        std::rotate(m_map.kinds.begin() + other, m_map.kinds.begin() + other + 1, m_map.kinds.end());
        for (FileMap::Tensor& tensor : m_map.tensors) {
            if (tensor.kind >= other)
                tensor.kind = tensor.kind == other ? std::ssize(m_map.kinds) - 1 : tensor.kind - 1;
        }
    }

    void add(FileMap::Tensor& tensor)
    {
        const Index place = &tensor - m_map.tensors.data();
        tensor.kind = placeOfKind(kindOf(m_model, tensor.name));
        const StoredParts stored = storedPartsOf(m_model, tensor.name);
        for (const StoredPart& part : stored.parts) {
            Row& row = part.file < 0 ? m_lost[part.rank] : m_rows[part.file];
            row.file.rank = row.boxes.empty() ? part.rank : std::min(row.file.rank, part.rank);
            row.boxes.push_back({part.file < 0 ? 0 : part.offset, {place, part.bytes, part.flaw}});
        }
        if (stored.gapElements > 0)
            rowOfGap(tensor.name)
                .boxes.push_back({0,
                                  {place, stored.gapElements * (stored.tensor.dtype ? stored.tensor.dtype->bytes : 2),
                                   PartFlaw::Lost}});
    }

    /// An index says which tensors its missing files have.
    Row& rowOfGap(const std::string& name)
    {
        for (const Finding& finding : m_model.findings) {
            if (std::ranges::count(m_checkpoint.unreadable, Path(finding.file)) > 0
                && std::ranges::count(finding.parameters, name) > 0)
                return m_unreadable[nameOf(finding.file)];
        }
        return m_lost[std::nullopt];
    }

    void placeLostParts()
    {
        // If a rank has lost no file, its part is missing from the file that it has.
        for (Row& row : m_rows) {
            if (const auto lost = m_lost.find(row.file.rank);
                (m_checkpoint.perRank || m_checkpoint.unreadable.empty()) && row.file.rank && lost != m_lost.end()) {
                for (const auto& [offset, box] : lost->second.boxes)
                    row.boxes.emplace_back(row.file.bytes, box);
                m_lost.erase(lost);
            }
        }
        std::vector<std::string> names;
        for (const Path& path : m_checkpoint.unreadable) {
            if (!m_unreadable.contains(nameOf(path)) && std::ranges::count(names, nameOf(path)) == 0)
                names.push_back(nameOf(path));
        }
        std::ranges::sort(names, naturalLess);
        const Index lostRanks = std::ssize(m_lost) - (m_lost.contains(std::nullopt) ? 1 : 0);
        auto next = names.begin();
        for (auto& [rank, row] : m_lost) {
            // Each of these ranks has lost one file, and both lists are in the order of the ranks.
            if (rank && lostRanks == std::ssize(names))
                row.file.name = *next++;
            m_rows.push_back(std::move(row));
        }
        for (const std::string& name : names | std::views::take(lostRanks == 0 ? names.size() : 0))
            m_unreadable.try_emplace(name);
        for (auto& [name, row] : m_unreadable)
            m_rows.push_back({{name}, std::move(row.boxes)});
    }

    void takeRows()
    {
        std::ranges::stable_sort(m_rows, [](const Row& left, const Row& right) {
            if (left.file.name.empty() != right.file.name.empty() && !left.file.rank && !right.file.rank)
                return right.file.name.empty();
            if (left.file.rank.has_value() != right.file.rank.has_value())
                return left.file.rank.has_value();
            return left.file.rank != right.file.rank ? left.file.rank < right.file.rank
                                                     : naturalLess(left.file.name, right.file.name);
        });
        std::map<std::vector<FileMap::Box>, Index> known;
        for (Row& row : m_rows) {
            std::ranges::stable_sort(row.boxes, {}, [](const auto& entry) { return entry.first; });
            std::vector<FileMap::Box> boxes;
            std::pair<Index, Index> last;
            for (const auto& [offset, box] : std::exchange(row.boxes, {})) {
                // Tied weights are two names for the same bytes. The embedding stands for both.
                const std::pair place(offset, box.bytes);
                if (std::exchange(last, place) != place || offset == 0 || box.flaw != PartFlaw::None)
                    boxes.push_back(box);
                else if (m_map.tensors[boxes.back().tensor].name.starts_with("lm_head"))
                    boxes.back() = box;
            }
            row.file.contents = known.try_emplace(std::move(boxes), std::ssize(known)).first->second;
            m_map.files.push_back(std::move(row.file));
        }
        m_map.contents.resize(known.size());
        for (const auto& [boxes, place] : known)
            m_map.contents[place] = boxes;
    }

    const ShardedModel& m_model;
    const Checkpoint& m_checkpoint;
    FileMap m_map;
    /// At first, one for each of the checkpoint's files.
    std::vector<Row> m_rows;
    /// The parts in no readable file: by their rank, or by the name of their file.
    std::map<std::optional<Rank>, Row> m_lost;
    std::map<std::string, Row> m_unreadable;
};

} // namespace

std::optional<Index> FileMap::find(std::string_view name) const
{
    const auto found = std::ranges::find(tensors, name, &Tensor::name);
    return found == tensors.end() ? std::nullopt : std::optional(found - tensors.begin());
}

bool FileMap::hasFlaw() const
{
    const auto isFlawed = [](const Box& box) { return box.flaw != PartFlaw::None; };
    return std::ranges::any_of(files, [](const File& file) { return file.bytes < 0; })
           || std::ranges::any_of(contents | std::views::join, isFlawed);
}

FileMap fileMapOf(const ShardedModel& model, const Progress& progress)
{
    return FileMapper(model).make(progress);
}

} // namespace shardscope
