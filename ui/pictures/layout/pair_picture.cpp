#include "ui/pictures/layout/pair_picture.h"

#include "core/report/rank_report.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

namespace shardscope {
namespace {

constexpr double pairHeading = 20;

View viewOfHalf(bool right, View view)
{
    const double shift = view.frame.width() / 2 + 6;
    view.frame.adjust(right ? shift : 0, pairHeading, right ? 0 : -shift, 0);
    return view;
}

} // namespace

PairPicture::PairPicture(const ShownTensor& tensor, std::optional<PlaneDims> plane)
    : m_halves{halfOf("Source", tensor.source, tensor.tensor, plane),
               halfOf("Target", tensor.target,
                      tensor.toShape ? TensorType{tensor.tensor.dtype, tensor.toShape} : tensor.tensor, plane)}
{
}

PairPicture::Half PairPicture::halfOf(const QString& title, const Side& side, const TensorType& type,
                                      std::optional<PlaneDims> plane)
{
    if (side.layouts.empty())
        return {title, side.error ? sentenceOf(*side.error, false) : "It does not have this tensor."};
    try {
        const auto tensor =
            std::make_shared<const LaidOutTensor>(side.layouts, side.stages, side.devicesPerStage, type, plane);
        return {title, shown(slicesText(side.layouts.front(), tensor->holdingStages())), TensorPicture(tensor)};
    } catch (const InputError& error) {
        return {title, sentenceOf(error.finding, false)};
    }
}

void PairPicture::paint(QPainter& painter, const View& view) const
{
    for (const Half& half : m_halves) {
        const View own = viewOfHalf(&half != m_halves.data(), view);
        const QRectF line(own.frame.left(), view.frame.top(), own.frame.width(), pairHeading - 2);
        const QStringList headings{half.title + (half.picture ? ": " + half.note : ""), half.title};
        drawLabel(painter, line, Qt::AlignHCenter, firstThatFits(headings, Font::LabelStrong, line.width()),
                  Font::LabelStrong, view.theme->text);
        if (half.picture)
            half.picture->paint(painter, own);
        else
            drawWrapped(painter, own.frame, Qt::AlignCenter, half.note, Font::Label, view.theme->error);
    }
}

Hit PairPicture::hitTest(const QPointF& point, const View& view) const
{
    const bool right = point.x() > view.frame.center().x();
    const std::optional<TensorPicture>& picture = m_halves[right ? 1 : 0].picture;
    return picture ? picture->hitTest(point, viewOfHalf(right, view)) : Hit();
}

QStringList PairPicture::describeSelection(const View& view) const
{
    QStringList lines;
    for (const Half& half : m_halves)
        lines << half.title << (half.picture ? half.picture->describeSelection(view) : QStringList{half.note});
    return lines;
}

} // namespace shardscope
