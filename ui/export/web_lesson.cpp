#include "ui/export/web_lesson.h"

#include "core/base/text.h"
#include "ui/document/player.h"
#include "ui/text.h"

#include <QFile>
#include <QUrl>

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

QByteArray hrefTo(const QString& page)
{
    return " href=\"" + QUrl::toPercentEncoding(page) + '"';
}

QByteArray questionOf(const Figure& figure)
{
    if (figure.choices.isEmpty())
        return element("p",
                       figure.pressKey ? "Work it out, and then go on. In Shardscope, you can answer it here." : "",
                       R"( class="subtitle")");
    QByteArray buttons;
    for (const Figure::Choice& choice : figure.choices) {
        const QString verdict = (choice.isRight ? "Right. " : "No. ") + choice.why;
        buttons += element("button", choice.text,
                           (choice.isRight ? " data-right" : "")
                               + (" data-verdict=\"" + verdict.toHtmlEscaped().toUtf8() + '"'));
    }
    return "<div class=\"choices\">\n" + buttons + "<p role=\"status\"></p></div>\n";
}

/// Fills the gaps of a bundled page, which look like @name@.
QByteArray filledPage(const QString& name, const Theme& theme, QHash<QByteArray, QByteArray> fillings)
{
    QFile form(name);
    static_cast<void>(form.open(QIODevice::ReadOnly));
    fillings["colours"] =
        QString("--panel: %1; --text: %2; --muted: %3; --border: %4; --accent: %5; --error: %6; --good: %7;")
            .arg(theme.panel.name(), theme.text.name(), theme.muted.name(), theme.border.name(), theme.accent.name(),
                 theme.error.name(), theme.good.name())
            .toUtf8();
    // One pass, so that a lesson's own text is never taken for a gap.
    QByteArray page;
    bool isGap = true;
    for (const QByteArray& part : form.readAll().split('@'))
        page += (isGap = !isGap) ? fillings[part] : part;
    return page;
}

} // namespace

QByteArray courseIndex(const QList<CourseEntry>& entries, const Theme& theme)
{
    QByteArray tracks;
    for (qsizetype at = 0; at < entries.size(); ++at) {
        const CourseEntry& entry = entries[at];
        if (at == 0 || entry.track != entries[at - 1].track)
            tracks += (at == 0 ? "" : "</ol>\n") + element("h2", entry.track) + "<ol>\n";
        tracks += "<li><a" + hrefTo(entry.page) + R"(><img alt="" src="data:image/png;base64,)" + entry.cover.toBase64()
                  + "\">" + element("strong", QString::number(at + 1) + "  " + entry.title)
                  + element("span", entry.summary) + "</a></li>\n";
    }
    return filledPage(":/course.html", theme, {{"tracks", tracks + "</ol>\n"}});
}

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
    for (int frame = 0; frame <= last && !first.parts.isEmpty() && first.choices.isEmpty(); ++frame) {
        progress.report("Drawing an animation", frame, last + 1);
        frames << addFrame(frame == 0 ? first : figureAt(begin + length * frame / last));
    }
    m_sections += fmt::format(R"(<section data-wait="{:.1f}" data-seconds="{:.1f}" data-frames="{}">)", seconds,
                              length * Player::secondsPerStep, frames.join(';').toStdString())
                      .c_str();
    m_sections += '\n' + element("h2", first.title) + element("p", first.subtitle, R"( class="subtitle")")
                  + element("p", first.caption)
                  + element("p", first.failure ? sentenceOf(*first.failure) : QString(), R"( class="error")")
                  + questionOf(first) + "</section>\n";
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

QByteArray WebLesson::html(const WebLinks& links) const
{
    const QByteArray anchors = element("a", links.index.isEmpty() ? "" : "All lessons", hrefTo(links.index))
                               + element("a", links.next.isEmpty() ? "" : "Next lesson", hrefTo(links.next));
    return filledPage(":/handout.html", *m_theme,
                      {{"title", m_title.toHtmlEscaped().toUtf8()},
                       {"size", fmt::format("{} {}", frameSize.width(), frameSize.height()).c_str()},
                       {"slides", m_sections},
                       {"links", anchors},
                       {"pieces", m_pieces}});
}

} // namespace shardscope
