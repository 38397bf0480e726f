#include "ui/pages/page.h"

#include <algorithm>

namespace shardscope {
namespace {

std::vector<PageKind>& registry()
{
    static std::vector<PageKind> kinds;
    return kinds;
}

} // namespace

void Page::setStatus(const QString& status)
{
    if (std::exchange(m_status, status) != status)
        emit statusChanged();
}

bool registerPage(PageKind kind)
{
    const auto place = std::ranges::upper_bound(registry(), kind.order, {}, &PageKind::order);
    registry().insert(place, std::move(kind));
    return true;
}

const std::vector<PageKind>& pageKinds()
{
    return registry();
}

} // namespace shardscope
