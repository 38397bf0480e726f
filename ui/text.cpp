#include "ui/text.h"

#include "core/base/text.h"

#include <QStringList>

namespace shardscope {

QString shown(std::string_view text)
{
    return QString::fromStdString(printable(text));
}

QString literalTooltip(const QStringList& lines)
{
    return "<p style='white-space:pre'>" + lines.join('\n').toHtmlEscaped() + "</p>";
}

} // namespace shardscope
