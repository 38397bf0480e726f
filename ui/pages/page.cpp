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

std::optional<Index> Page::rankCount() const
{
    const ShownTensor& tensor = m_document.shownTensor();
    const Index ofModel = m_document.source() ? m_document.source()->devices() : 0;
    return std::max({ofModel, tensor.source.stages * tensor.source.devicesPerStage,
                     tensor.target.stages * tensor.target.devicesPerStage});
}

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
