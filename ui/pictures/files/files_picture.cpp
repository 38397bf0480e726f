#include "ui/pictures/files/files_picture.h"

#include "core/base/text.h"
#include "core/model/names.h"
#include "core/report/files_report.h"
#include "core/report/model_outline.h"
#include "ui/pictures/files/file_marks.h"
#include "ui/pictures/painting.h"
#include "ui/text.h"

#include <QFontMetricsF>

#include <algorithm>
#include <cmath>

namespace shardscope {
namespace {

/// Up to so many files, each has a row of its own.
constexpr Index mostSingleRows = 16;
/// A row of this height has room for its layers' numbers, and for two lines of text at its left.
constexpr double fullRow = 38;
constexpr double tallestRow = 170;
/// Thinner rows are left out in turns.
constexpr double thinnestRow = 3;

} // namespace

FilesPicture::FilesPicture(std::shared_ptr<const FileMap> map, Index kind)
    : m_map(std::move(map))
    , m_places(m_map->tensors.size())
{
    takeContents(kind);
    takeRows();
    wrapRows();
    for (Index row = 0; row < rowCount(); ++row) {
        for (const Box& box : m_rows[row].contents->boxes)
            m_places[box.tensor].emplace_back(row, &box);
    }
}

void FilesPicture::Contents::append(Box box)
{
    box.begin = length();
    if (box.flaw != PartFlaw::None && !boxes.empty() && boxes.back().flaw != PartFlaw::None)
        flawed.back().second = box.end();
    else if (box.flaw != PartFlaw::None)
        flawed.emplace_back(box.begin, box.end());
    boxes.push_back(box);
}

void FilesPicture::wrapRows()
{
    constexpr Index mostRows = 9;
    constexpr Index boxesInRow = 8;
    Index mostBoxes = 1;
    for (const Row& row : m_rows)
        mostBoxes = std::max(mostBoxes, std::ssize(row.contents->boxes));
    const Index lines = std::min(mostRows / std::max<Index>(rowCount(), 1), ceilDiv(mostBoxes, boxesInRow));
    if (lines < 2)
        return;
    m_longest = std::ceil(m_longest / static_cast<double>(lines));
    for (Row row : std::exchange(m_rows, {})) {
        const std::vector<Box>& boxes = row.contents->boxes;
        const auto beginLine = [&] {
            row.contents = &m_contents.emplace_back();
            m_rows.push_back(row);
            row.goesOn = true;
        };
        beginLine();
        for (Box box : boxes) {
            double rest = box.length;
            while (rest > 0) {
                if (m_contents.back().length() >= m_longest)
                    beginLine();
                box.length = std::min(rest, m_longest - m_contents.back().length());
                rest -= box.length;
                m_contents.back().append(box);
            }
        }
    }
}

void FilesPicture::takeContents(Index kind)
{
    std::vector<Index> layers;
    for (const FileMap::Tensor& tensor : m_map->tensors)
        layers.push_back(layerOfName(tensor.name).value_or(Layer{.number = -1}).number);
    for (const std::vector<FileMap::Box>& all : m_map->contents) {
        Contents& contents = m_contents.emplace_back();
        for (const FileMap::Box& box : all) {
            if (m_map->tensors[box.tensor].kind == kind)
                contents.append({box, 0, static_cast<double>(box.bytes), layers[box.tensor]});
        }
        m_longest = std::max(m_longest, contents.length());
    }
}

void FilesPicture::takeRows()
{
    const std::vector<FileMap::File>& files = m_map->files;
    std::vector<Index> listed;
    for (Index file = 0; file < std::ssize(files); ++file) {
        // Nothing is known of a missing file without boxes, so it may have had this kind.
        if (!m_contents[files[file].contents].boxes.empty()
            || (files[file].bytes < 0 && m_map->contents[files[file].contents].empty()))
            listed.push_back(file);
    }
    std::vector<Index> counts;
    for (const Index file : listed) {
        const Row row{{file, file + 1}, &m_contents[files[file].contents], files[file].bytes < 0};
        if (std::ssize(listed) > mostSingleRows && !m_rows.empty() && m_rows.back().contents == row.contents
            && m_rows.back().isMissing == row.isMissing) {
            m_rows.back().files.end = file + 1;
            ++counts.back();
        } else {
            m_rows.push_back(row);
            counts.push_back(1);
        }
    }
    for (Index place = 0; place < rowCount(); ++place) {
        Row& row = m_rows[place];
        const FileMap::File& first = files[row.files.begin];
        const FileMap::File& last = files[row.files.end - 1];
        row.label = shown(fileLabel(first));
        row.detail = row.isMissing ? "missing" : shown(bytesText(first.bytes));
        if (counts[place] > 1 && first.rank && last.rank)
            row.label = QString("ranks %1–%2").arg(*first.rank).arg(*last.rank);
        if (counts[place] > 1)
            row.detail = row.isMissing ? shown(numberText(counts[place])) + " missing"
                                       : shown(numberText(counts[place])) + " × " + row.detail;
    }
}

QColor FilesPicture::colourOf(const Row& row) const
{
    // Hundreds of hues would only flicker.
    const bool isOne = row.files.length() == 1 && rowCount() <= 4 * mostSingleRows;
    return isOne ? fileColour(m_map->files[row.files.begin].rank, row.files.begin) : fileColour({}, 0);
}

Placement FilesPicture::placement(const View& view) const
{
    const bool hasNames = std::ranges::any_of(m_rows | std::views::take(mostSingleRows),
                                              [&](const Row& row) { return !m_map->files[row.files.begin].rank; });
    const bool hasRanges = std::ssize(m_map->files) > mostSingleRows;
    const double labels = hasNames ? 170 : 86 + (hasRanges ? 46 : 0);
    QRectF area = view.frame.adjusted(std::min(labels, view.frame.width() / 3), 0, 0, 0);
    const auto rows = static_cast<double>(std::max<Index>(rowCount(), 1));
    area.setHeight(std::min(area.height(), rows * tallestRow));
    // Zooming first makes the rows tall enough to read, and then makes them longer.
    const double taller = std::clamp(rows * fullRow / std::max(area.height(), 1.0), 1.0, view.zoom);
    return place(area, {area.width() / taller, area.height() * taller / view.zoom}, view);
}

double FilesPicture::deepestZoom(const View& view) const
{
    return 256 * std::max(1.0, static_cast<double>(rowCount()) * fullRow / std::max(view.frame.height(), 1.0));
}

QRectF FilesPicture::barOf(Index row, const QRectF& content) const
{
    const double height = content.height() / static_cast<double>(rowCount());
    const QRectF all(content.left(), content.top() + height * static_cast<double>(row), content.width(), height);
    if (height >= fullRow)
        return all.adjusted(0, 15, 0, -std::min(10.0, (height - fullRow) / 2 + 2));
    return all.adjusted(0, 0, 0, height > 5 ? -std::min(3.0, height / 6) : 0);
}

QRectF FilesPicture::boxIn(const QRectF& bar, double begin, double end) const
{
    const double scale = bar.width() / m_longest;
    return {bar.left() + begin * scale, bar.top(), (end - begin) * scale, bar.height()};
}

const FilesPicture::Box* FilesPicture::boxAt(const Row& row, const QRectF& bar, double x) const
{
    const std::vector<Box>& boxes = row.contents->boxes;
    const auto found = std::ranges::upper_bound(boxes, (x - bar.left()) / bar.width() * m_longest, {}, &Box::end);
    return found == boxes.end() ? nullptr : &*found;
}

void FilesPicture::paintRow(QPainter& painter, const Row& row, const QRectF& bar, const QRectF& area,
                            const View& view) const
{
    const std::array shades{mix(view.theme->panel, colourOf(row), 0.4), mix(view.theme->panel, colourOf(row), 0.58)};
    // Narrower boxes are drawn together with their neighbours.
    const double least = bar.height() < 12 ? 14 : 3;
    for (double x = area.left(); x < area.right();) {
        const Box* box = boxAt(row, bar, x);
        if (box == nullptr)
            break;
        const double end = std::min({std::max(boxIn(bar, box->begin, box->end()).right(), x + least), area.right(),
                                     boxIn(bar, 0, row.contents->length()).right()});
        const double gap = bar.height() >= 12 && end - x > least ? 1 : 0;
        painter.fillRect(QRectF(x, bar.top(), end - x - gap, bar.height()),
                         shades[box->layer > 0 ? box->layer % 2 : 0]);
        x = std::max(end, x + 1) + 0.001;
    }
}

void FilesPicture::paintFlaws(QPainter& painter, const Row& row, const QRectF& bar, const QRectF& area,
                              const Theme& theme) const
{
    if (row.contents->boxes.empty())
        return paintMissing(painter, atLeast(bar, thinnestRow) & area, theme);
    double done = area.left();
    for (const auto& [begin, end] : row.contents->flawed) {
        if (const QRectF box = atLeast(boxIn(bar, begin, end), thinnestRow) & area; box.right() > done + 1) {
            paintMissing(painter, box, theme);
            done = box.right();
        }
    }
}

void FilesPicture::paintNames(QPainter& painter, const Row& row, const QRectF& bar, const QRectF& area,
                              const Theme& theme) const
{
    constexpr double step = 12;
    for (double x = area.left(); x < area.right();) {
        const Box* box = boxAt(row, bar, x);
        if (box == nullptr)
            break;
        const QRectF room = boxIn(bar, box->begin, box->end()) & area;
        x = std::max(room.right(), x + step) + 0.001;
        if (box->flaw != PartFlaw::None && room.width() > step)
            painter.fillRect(QRectF(room.right() - 1, bar.top(), 1, bar.height()), theme.panel);
        if (room.width() < 2 * step)
            continue;
        const QString name = shown(briefName(weightNameOf(m_map->tensors[box->tensor].name)));
        drawLabel(painter, room, Qt::AlignHCenter, firstThatFits({name}, Font::Small, room.width() - 5), Font::Small,
                  box->flaw == PartFlaw::None ? theme.text : theme.error);
    }
}

void FilesPicture::paintLayers(QPainter& painter, const Row& row, const QRectF& bar, const QRectF& area,
                               const Theme& theme) const
{
    constexpr double step = 4;
    Index last = -1;
    for (double x = area.left(); x < area.right() - 44;) {
        const Box* box = boxAt(row, bar, x);
        if (box == nullptr)
            break;
        const QRectF room = boxIn(bar, box->begin, box->end());
        if (const bool isNew = std::exchange(last, box->layer) != box->layer; !isNew || box->layer < 0) {
            x = std::max(room.right(), x + step) + 0.001;
            continue;
        }
        const QString text = QString("layer %1").arg(box->layer);
        drawLabel(painter, {x, bar.top() - 14, 80, 14}, Qt::AlignLeft, text, Font::Small, theme.muted);
        x += textWidth(text, Font::Small) + 10;
        // A layer that begins below this label gets none.
        last = boxAt(row, bar, x) ? boxAt(row, bar, x)->layer : last;
    }
}

void FilesPicture::paintOutlines(QPainter& painter, const Placement& placed, Index tensor, const QPen& pen) const
{
    if (tensor < 0 || tensor >= std::ssize(m_places))
        return;
    painter.setPen(pen);
    painter.setBrush(Qt::NoBrush);
    QRectF last;
    for (const auto& [row, box] : m_places[tensor]) {
        const QRectF outline = atLeast(boxIn(barOf(row, placed.content), box->begin, box->end()), thinnestRow);
        if (outline.intersects(placed.area)
            && (outline.top() >= last.top() + 2 || outline.left() > last.right() || last.isNull())) {
            last = outline;
            painter.drawRect((outline & placed.area.adjusted(-4, -4, 4, 4)).adjusted(0.5, 0.5, -0.5, -0.5));
        }
    }
}

void FilesPicture::paintLabels(QPainter& painter, const Placement& placed, const View& view) const
{
    constexpr double line = 16;
    const double height = placed.content.height() / static_cast<double>(rowCount());
    const double left = view.frame.left() + 16;
    const double width = placed.area.left() - left - 6;
    std::vector<double> taken;
    // Rows with a flaw get their labels first.
    for (const bool flawed : {true, false}) {
        for (Index place = 0; place < rowCount(); ++place) {
            const Row& row = m_rows[place];
            const double middle = barOf(place, placed.content).center().y() - (height >= fullRow ? 2 : 0);
            if ((row.goesOn && view.zoom == 1) || (row.isMissing || !row.contents->flawed.empty()) != flawed
                || middle < placed.area.top() || middle > placed.area.bottom())
                continue;
            const double at = std::max(placed.area.top() + line / 2, std::min(middle, placed.area.bottom() - line / 2));
            const double apart = height >= line - 2 ? height / 2 : line + 6;
            if (std::ranges::any_of(taken, [&](double other) { return std::abs(other - at) < apart; }))
                continue;
            taken.push_back(at);
            const bool twoLines = height >= 2 * line;
            const QRectF box(left, at - (twoLines ? line : line / 2), width, line);
            const QColor ink = flawed ? view.theme->error : view.theme->text;
            drawRounded(painter, {view.frame.left(), box.center().y() - 5, 10, 10}, 2.5, flawed ? ink : colourOf(row));
            drawLabel(painter, box, Qt::AlignLeft,
                      QFontMetricsF(fontOf(Font::LabelStrong)).elidedText(row.label, Qt::ElideMiddle, width),
                      Font::LabelStrong, ink);
            if (twoLines)
                drawLabel(painter, box.translated(0, line), Qt::AlignLeft, row.detail, Font::Small,
                          row.isMissing ? ink : view.theme->muted);
        }
    }
}

void FilesPicture::paint(QPainter& painter, const View& view) const
{
    if (m_rows.empty())
        return;
    const SavedPainter saved(painter);
    const Placement placed = placement(view);
    painter.setClipRect(view.frame, Qt::IntersectClip);
    paintLabels(painter, placed, view);
    painter.setClipRect(placed.area, Qt::IntersectClip);
    const double height = placed.content.height() / static_cast<double>(rowCount());
    const auto rowAt = [&](double y) {
        return std::clamp<Index>(static_cast<Index>((y - placed.content.top()) / height), 0, rowCount() - 1);
    };
    const Range seen{rowAt(placed.area.top()), rowAt(placed.area.bottom()) + 1};
    const auto stride = static_cast<Index>(std::ceil(thinnestRow / std::max(height, 1e-6)));
    for (Index row = seen.begin; row < seen.end; row += stride) {
        const QRectF last = barOf(std::min(row + stride, seen.end) - 1, placed.content);
        paintRow(painter, m_rows[row], barOf(row, placed.content) | last, placed.area, view);
    }
    // No flaw is left out, however thin its row is.
    for (Index row = seen.begin; row < seen.end; ++row) {
        const QRectF bar = barOf(row, placed.content);
        paintFlaws(painter, m_rows[row], bar, placed.area, *view.theme);
        if (bar.height() >= 13)
            paintNames(painter, m_rows[row], bar, placed.area, *view.theme);
        if (height >= fullRow)
            paintLayers(painter, m_rows[row], bar, placed.area, *view.theme);
    }
    paintOutlines(painter, placed, view.hovered.value_or(-1), QPen(view.theme->accent, 1));
    paintOutlines(painter, placed, view.selected.value_or(-1), QPen(view.theme->text, height < 12 ? 1 : 1.6));
}

Hit FilesPicture::hitTest(const QPointF& point, const View& view) const
{
    const Placement placed = placement(view);
    const double share = (point.y() - placed.content.top()) / placed.content.height();
    if (m_rows.empty() || !(share >= 0 && share < 1))
        return {};
    const auto place = static_cast<Index>(share * static_cast<double>(rowCount()));
    const Row& row = m_rows[place];
    const std::string& name = m_map->files[row.files.begin].name;
    Hit hit{.lines = {row.label + ", " + row.detail}};
    if (!name.empty())
        hit.lines << shown(name) + (row.files.length() > 1 ? " and others with the same contents" : "");
    if (const Box* box =
            point.x() >= placed.area.left() ? boxAt(row, barOf(place, placed.content), point.x()) : nullptr) {
        hit.item = box->tensor;
        hit.lines.prepend(shown(m_map->tensors[box->tensor].name) + ", " + shown(bytesText(box->bytes)));
    }
    return hit;
}

std::optional<QRectF> FilesPicture::locate(Index tensor, const View& view) const
{
    if (tensor < 0 || tensor >= std::ssize(m_places) || m_places[tensor].empty())
        return std::nullopt;
    const auto [row, box] = m_places[tensor].front();
    return boxIn(barOf(row, placement(view).content), box->begin, box->end());
}

std::optional<Index> FilesPicture::neighbour(const QPoint& step, const View& view) const
{
    if (!view.selected || !locate(*view.selected, view))
        return std::nullopt;
    const auto [first, box] = m_places[*view.selected].front();
    const std::vector<Box>& boxes = m_rows[first].contents->boxes;
    const Index next = box - boxes.data() + step.x();
    if (step.x() != 0 && next >= 0 && next < std::ssize(boxes))
        return boxes[next].tensor;
    // The next row that has another tensor at that place, or at its end.
    const int way = step.x() + step.y();
    for (Index row = first + way; way != 0 && row >= 0 && row < rowCount(); row += way) {
        const std::vector<Box>& others = m_rows[row].contents->boxes;
        const double end = way > 0 ? 0 : m_longest;
        auto found = std::ranges::upper_bound(others, step.x() == 0 ? box->begin : end, {}, &Box::end);
        if (step.x() > 0)
            found = std::ranges::find_if(others,
                                         [&](const Box& other) { return m_places[other.tensor].front().first == row; });
        else if (found == others.end() && !others.empty())
            --found;
        if (found != others.end() && found->tensor != *view.selected)
            return found->tensor;
    }
    return std::nullopt;
}

} // namespace shardscope
