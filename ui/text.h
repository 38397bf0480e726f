#pragma once

#include "core/base/files.h"

#include <QString>

#include <string_view>

namespace shardscope {

/// Text from the core or from a file, as it is shown: control characters become escapes.
QString shown(std::string_view text);

/// The same for text that may have several lines.
QString shownLines(std::string_view text);

/// findingText(), as it is shown.
QString sentenceOf(const Finding& finding, bool withRemedy = true);

/// A tooltip that shows these lines literally. Qt would take a name such as "<b>" for markup.
QString literalTooltip(const QStringList& lines);

QString qtPath(const Path& path);
Path corePath(const QString& path);
/// The last two parts, which is how runs are told apart: "train/strategy".
QString shortName(const Path& path);

} // namespace shardscope
