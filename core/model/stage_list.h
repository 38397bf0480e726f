#pragma once

#include "core/base/finding.h"
#include "core/layout/layout.h"

#include <memory>

namespace shardscope {

struct LayoutEntry;

/// A parameter's layout in one pipeline stage.
struct StageLayout {
    Index stage = 0;
    /// Null if the entry is invalid. The mesh begins at the stage's first rank. Equal layouts share one object.
    std::shared_ptr<const Layout> layout;
    /// Why the entry is invalid.
    std::shared_ptr<const Finding> error;
    /// The entry as MindSpore's file has it, valid or not. Null for other frameworks.
    std::shared_ptr<const MindSporeLayout> written;
    /// All that a strategy file says of the entry, so that it can be saved again. Null without such a file.
    std::shared_ptr<const LayoutEntry> listed;

    /// MindSpore's spelling of the layout, or the file's spelling if the entry is invalid. May be null.
    const MindSporeLayout* spelling() const { return layout ? layout->written() : written.get(); }
    /// Whether the file's map was flattened, so that `layout` has fewer dimensions than the file's map.
    bool regrouped() const { return layout && written && layout->tensorRank() != std::ssize(written->tensorMap); }

    auto operator<=>(const StageLayout&) const = default;
};

/// A parameter's entries. Copies share their memory, since most parameters of a large model have the same entries.
class StageList {
public:
    StageList() = default;
    StageList(std::vector<StageLayout> entries);
    StageList(std::initializer_list<StageLayout> entries);

    const StageLayout* begin() const { return m_entries ? m_entries->data() : nullptr; }
    const StageLayout* end() const { return begin() + size(); }
    std::size_t size() const { return m_entries ? m_entries->size() : 0; }
    bool empty() const { return size() == 0; }
    const StageLayout& front() const { return m_entries->front(); }
    const StageLayout& back() const { return m_entries->back(); }
    const StageLayout& operator[](std::size_t at) const { return (*m_entries)[at]; }

    /// Ends the sharing, so that a change leaves the copies as they are. Earlier references to entries become invalid.
    std::vector<StageLayout>& edit();

    bool operator==(const StageList& other) const;
    std::strong_ordering operator<=>(const StageList& other) const;

private:
    std::shared_ptr<std::vector<StageLayout>> m_entries;
};

} // namespace shardscope
