#include "ui/pages/page.h"

#include "ui/widgets/canvas.h"

#include <QHBoxLayout>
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

void Page::takeFocus()
{
    QList<Canvas*> pictures = findChildren<Canvas*>();
    pictures.removeIf(
        [this](const Canvas* canvas) { return !canvas->isVisibleTo(this) || canvas->focusPolicy() == Qt::NoFocus; });
    (pictures.isEmpty() || focusProxy() != nullptr ? static_cast<QWidget*>(this) : pictures.front())->setFocus();
}

QGridLayout* Page::gridBeside(QWidget* inspector)
{
    m_inspector = inspector;
    auto* grid = new QGridLayout;
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(12, 10, 10, 10);
    row->setSpacing(10);
    row->addLayout(grid, 77);
    row->addWidget(inspector, 23);
    grid->setSpacing(10);
    return grid;
}

void Page::setInspectorWanted(bool wanted)
{
    m_inspectorWanted = wanted;
    setInspectorUseful(m_inspectorUseful);
}

void Page::setInspectorUseful(bool useful)
{
    m_inspectorUseful = useful;
    if (m_inspector != nullptr)
        m_inspector->setVisible(useful && m_inspectorWanted);
}

void Page::setStatus(const QString& status)
{
    if (std::exchange(m_status, status) != status)
        emit statusChanged();
}

void Page::setHueMeaning(const QString& meaning)
{
    if (std::exchange(m_hueMeaning, meaning) != meaning)
        emit statusChanged();
}

void Page::setDuration(int steps)
{
    if (!isHidden())
        m_document.player().setSteps(steps);
}

bool Page::takePlayer()
{
    if (m_leaving)
        return false;
    m_leaving = connect(&m_document, &Document::changed, this, [this] {
        if (isHidden() && disconnect(std::exchange(m_leaving, {})))
            m_document.player().seek(0);
    });
    return true;
}

void Page::playChange(const PlanRequest& change, const std::string& name, bool hopByHop, TermValues termValues)
{
    const Rank rank = m_document.viewpoint().rank % change.to.mesh().size();
    ShownTensor tensor = shownTensorOf(change, std::nullopt, name);
    tensor.termValues = std::move(termValues);
    m_document.show(std::move(tensor));
    m_document.changeViewpoint([&](Viewpoint& viewpoint) {
        viewpoint.page = "redistribute";
        viewpoint.planner = change.planner;
        viewpoint.hopByHop = hopByHop;
        viewpoint.plane.reset();
        viewpoint.rank = rank;
    });
    m_document.player().play();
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

const PageKind& pageKind(const std::string& name)
{
    const auto kind = std::ranges::find(pageKinds(), name, &PageKind::name);
    return kind != pageKinds().end() ? *kind : pageKind("layout");
}

} // namespace shardscope
