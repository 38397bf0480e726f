#include "ui/text.h"

#include "core/base/text.h"
#include "core/report/finding_text.h"

#include <QFile>
#include <QStringList>

#include <algorithm>

namespace shardscope {
namespace {

constexpr std::size_t longest = 4000;

} // namespace

QString shown(std::string_view text)
{
    return QString::fromStdString(printable(text.substr(0, longest))) + (text.size() > longest ? "…" : "");
}

QString shownLines(std::string_view text)
{
    QStringList lines;
    for (const QString& line : QString::fromUtf8(text.substr(0, longest)).replace("\r\n", "\n").split('\n'))
        lines << shown(line.toStdString());
    return lines.join('\n') + (text.size() > longest ? "…" : "");
}

QString sentenceOf(const Finding& finding, bool withRemedy)
{
    return shown(findingText(finding, withRemedy));
}

QString literalTooltip(const QStringList& lines)
{
    const bool brief = std::ranges::all_of(lines, [](const QString& line) { return line.size() < 90; });
    return QString("<p style='white-space:%1'>").arg(brief ? "pre" : "pre-wrap") + lines.join('\n').toHtmlEscaped()
           + "</p>";
}

QString qtPath(const Path& path)
{
    return QFile::decodeName(path.c_str());
}

Path corePath(const QString& path)
{
    return QFile::encodeName(path).toStdString();
}

QString shortName(const Path& path)
{
    return shown(shortPath(path));
}

} // namespace shardscope
