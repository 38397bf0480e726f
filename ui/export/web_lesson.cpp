#include "ui/export/web_lesson.h"

#include "core/base/text.h"
#include "ui/document/player.h"
#include "ui/text.h"

#include <QFile>

#include <fmt/format.h>

#include <cmath>

namespace shardscope {
namespace {

constexpr QSize frameSize(1200, 540);
constexpr int framesPerWebStep = 36;
constexpr int mostFrames = 360;
constexpr qsizetype largestPage = qsizetype{256} << 20;

QByteArray element(const QByteArray& tag, const QString& text, const QByteArray& attributes = {})
{
    return text.isEmpty() ? QByteArray()
                          : '<' + tag + attributes + '>' + text.toHtmlEscaped().toUtf8() + "</" + tag + ">\n";
}

} // namespace

WebLesson::WebLesson(QString title, const Theme& theme)
    : m_title(std::move(title))
    , m_theme(&theme)
{
}

void WebLesson::addSlide(const FigureAt& figureAt, double begin, double end, double seconds, const Progress& progress)
{
    const Figure first = figureAt(begin);
    const double length = std::max(0.0, end - begin);
    const int last = static_cast<int>(std::min<double>(mostFrames, std::ceil(length * framesPerWebStep)));
    QByteArrayList frames;
    for (int frame = 0; frame <= last && !first.parts.isEmpty(); ++frame) {
        progress.report("Drawing an animation", frame, last + 1);
        frames << addFrame(frame == 0 ? first : figureAt(begin + length * frame / last));
    }
    m_sections += fmt::format(R"(<section data-wait="{:.1f}" data-seconds="{:.1f}" data-frames="{}">)", seconds,
                              length * Player::secondsPerStep, frames.join(';').toStdString())
                      .c_str();
    m_sections += '\n' + element("h2", first.title) + element("p", first.subtitle, R"( class="subtitle")")
                  + element("p", first.caption)
                  + element("p", first.failure ? sentenceOf(*first.failure) : QString(), R"( class="error")")
                  + "</section>\n";
}

QByteArray WebLesson::addFrame(Figure figure)
{
    for (QString* words : {&figure.title, &figure.subtitle, &figure.caption, &figure.footer})
        words->clear();
    // Qt writes one flat list of groups, each with the painter's whole state. Most of them are empty.
    const QString svg = svgOf(figure, frameSize, *m_theme, frameSize).replace('\n', ' ');
    QByteArrayList numbers;
    QString state;
    // What comes before them is the file's head and its outermost group, which the page has too.
    for (const QString& group : svg.split("<g ").mid(2)) {
        const QString shapes = group.section('>', 1).section("</g>", 0, 0).trimmed();
        if (shapes.isEmpty())
            continue;
        if (const QString own = group.section('>', 0, 0); std::exchange(state, own) != own)
            numbers << numberOf("</g><g " + own.toUtf8() + '>');
        numbers << numberOf(shapes.toUtf8());
    }
    return numbers.join(' ');
}

QByteArray WebLesson::numberOf(const QByteArray& piece)
{
    if (!m_numbers.contains(piece)) {
        m_numbers.insert(piece, m_numbers.size());
        m_pieces += piece + '\n';
    }
    if (m_pieces.size() + m_sections.size() > largestPage)
        throw InputError("limit-exceeded", fmt::format("the web page would be larger than {}", bytesText(largestPage)),
                         "Let fewer slides play, use fewer devices, or write a PDF.");
    return QByteArray::number(m_numbers[piece]);
}

QByteArray WebLesson::html() const
{
    QFile form(":/handout.html");
    form.open(QIODevice::ReadOnly);
    const QByteArray colours = QString("--panel: %1; --text: %2; --muted: %3; --border: %4; --accent: %5; --error: %6;")
                                   .arg(m_theme->panel.name(), m_theme->text.name(), m_theme->muted.name(),
                                        m_theme->border.name(), m_theme->accent.name(), m_theme->error.name())
                                   .toUtf8();
    const QHash<QByteArray, QByteArray> fillings{
        {"title", m_title.toHtmlEscaped().toUtf8()},
        {"colours", colours},
        {"size", fmt::format("{} {}", frameSize.width(), frameSize.height()).c_str()},
        {"slides", m_sections},
        {"pieces", m_pieces}};
    // One pass, so that a lesson's own text is never taken for a gap.
    QByteArray page;
    bool isGap = true;
    for (const QByteArray& part : form.readAll().split('@'))
        page += (isGap = !isGap) ? fillings[part] : part;
    return page;
}

} // namespace shardscope
