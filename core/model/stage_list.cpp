#include "core/model/stage_list.h"

#include <algorithm>

namespace shardscope {

StageList::StageList(std::vector<StageLayout> entries)
    : m_entries(std::make_shared<std::vector<StageLayout>>(std::move(entries)))
{
}

StageList::StageList(std::initializer_list<StageLayout> entries)
    : StageList(std::vector(entries))
{
}

std::vector<StageLayout>& StageList::edit()
{
    if (m_entries.use_count() != 1)
        m_entries = std::make_shared<std::vector<StageLayout>>(begin(), end());
    return *m_entries;
}

bool StageList::operator==(const StageList& other) const
{
    return std::ranges::equal(*this, other);
}

std::strong_ordering StageList::operator<=>(const StageList& other) const
{
    return std::lexicographical_compare_three_way(begin(), end(), other.begin(), other.end());
}

} // namespace shardscope
