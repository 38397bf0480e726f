#include "ui/pictures/layout/mesh_picture.h"

#include "core/base/text.h"
#include "ui/text.h"

#include <algorithm>
#include <numeric>

namespace shardscope {
namespace {

/// Stages without the tensor are drawn too while that leaves room for cards.
std::vector<Index> stagesToDraw(const LaidOutTensor& tensor)
{
    std::vector<Index> stages;
    for (const auto& [stage, held] : tensor.byStage())
        stages.push_back(stage);
    if (tensor.stageCount() * tensor.devicesPerStage() <= 32 && stages.back() < tensor.stageCount()) {
        stages.resize(tensor.stageCount());
        std::iota(stages.begin(), stages.end(), 0);
    }
    return stages;
}

} // namespace

MeshPicture::MeshPicture(std::shared_ptr<const LaidOutTensor> tensor)
    : DevicesPicture(tensor->around({}).owners().mesh(), stagesToDraw(*tensor), tensor->around({}))
    , m_tensor(std::move(tensor))
{
}

QString MeshPicture::note() const
{
    if (std::ssize(stages()) < m_tensor->stageCount())
        return QString("only in stage %1 of %2").arg(shown(ranksText(stages()))).arg(m_tensor->stageCount());
    if (mesh().size() > 256)
        return shown(countText(mesh().size(), "device")) + "; zoom in for more";
    return "Coloured: stored on this device";
}

Rank MeshPicture::rankAt(const Slot& slot, const View&) const
{
    const Index stage = stages()[slot.stage];
    const auto held = m_tensor->byStage().find(stage);
    if (held != m_tensor->byStage().end() && slot.position < held->second.owners().mesh().size())
        return held->second.owners().mesh().rankAt(slot.position);
    return stage * m_tensor->devicesPerStage() + slot.position;
}

std::optional<MeshGrid::Slot> MeshPicture::slotOf(Rank rank, const View&) const
{
    const auto holder = m_tensor->holder(rank);
    const Index perStage = m_tensor->devicesPerStage();
    const Index stage = (holder ? holder->tensor->owners().mesh().firstRank() : rank) / perStage;
    const auto drawn = std::ranges::find(stages(), stage);
    const Position position = holder ? holder->position : rank % perStage;
    if (drawn == stages().end() || position >= mesh().size() || (!holder && m_tensor->byStage().contains(stage)))
        return std::nullopt;
    return Slot{drawn - stages().begin(), position};
}

DevicesPicture::Card MeshPicture::cardOf(Rank rank, const View&) const
{
    Card card{.titles = {QString("rank %1").arg(rank), QString::number(rank)}};
    const auto holder = m_tensor->holder(rank);
    card.idle = !holder;
    if (!holder)
        return card;
    const Sharding& sharding = holder->tensor->owners();
    Amounts amounts = m_tensor->amounts();
    amounts.tensorElements = sharding.elements();
    const Index elements = sharding.elementsOf(rank);
    card.notes = elements == 0 ? QStringList{"empty"}
                               : QStringList{shown(amounts.text(elements)), shown(amounts.brief(elements))};
    card.terms = termsAt(sharding.layout(), sharding.layout(), holder->position);
    if (const Index holders = sharding.layout().replicas() * m_tensor->holdingStages(); holders > 1)
        card.badge = QString("×%1").arg(holders);
    return card;
}

QStringList MeshPicture::describe(Rank rank, const View&) const
{
    const auto holder = m_tensor->holder(rank);
    if (!holder)
        return {QString("rank %1").arg(rank), "holds none of this tensor"};
    const Sharding& sharding = holder->tensor->owners();
    return {QString("rank %1   %2").arg(rank).arg(shown(coordinatesText(sharding.mesh(), holder->position))),
            shown(sliceText(sharding.regionAt(holder->position), sharding.shape(), m_tensor->amounts().shapeKnown))};
}

void MeshPicture::paintTensor(QPainter& painter, const QRectF& box, Rank rank, const View& view) const
{
    const auto holder = m_tensor->holder(rank);
    if (!holder)
        return;
    const Sharding& sharding = holder->tensor->owners();
    holder->tensor->paintEmpty(painter, box, *view.theme);
    holder->tensor->paintValues(painter, sharding.regionAt(holder->position), box,
                                termsAt(sharding.layout(), sharding.layout(), holder->position));
}

std::function<QRgb(const MeshGrid::Slot&)> MeshPicture::pixelColours(const View& view) const
{
    std::vector<const ColouredTensor*> tensors;
    for (const Index stage : stages())
        tensors.push_back(m_tensor->byStage().contains(stage) ? &m_tensor->byStage().at(stage) : nullptr);
    const auto hovered = m_tensor->holder(view.hovered);
    const Layout* layout =
        hovered && hovered->tensor->owners().layout().replicas() > 1 ? &hovered->tensor->owners().layout() : nullptr;
    const Index slice = layout != nullptr && layout->sliceCount() > 1 ? layout->sliceAt(hovered->position) : -1;
    return [=, idle = view.theme->card.rgb(), marked = view.theme->text.rgb()](const Slot& slot) {
        const ColouredTensor* tensor = tensors[slot.stage];
        if (tensor == nullptr)
            return idle;
        return slice >= 0 && tensor == hovered->tensor && layout->sliceAt(slot.position) == slice
                   ? marked
                   : tensor->colourOf(slot.position);
    };
}

bool MeshPicture::goesWithHovered(Rank rank, const View& view) const
{
    return m_tensor->sameSlice(rank, *view.hovered);
}

} // namespace shardscope
