#pragma once

#include <QString>

#include <string_view>

namespace shardscope {

/// Text from the core or from a file, as it is shown: control characters become escapes.
QString shown(std::string_view text);

/// A tooltip that shows these lines literally. Qt would take a name such as "<b>" for markup.
QString literalTooltip(const QStringList& lines);

} // namespace shardscope
