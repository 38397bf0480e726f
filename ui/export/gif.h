#pragma once

#include "core/base/progress.h"

#include <QImage>

namespace shardscope {

/// A looping GIF of equally large frames, which are asked for one at a time. Delays are in hundredths of a second.
std::string encodeGif(int frames, const std::function<QImage(int)>& imageOf, const std::function<int(int)>& delayOf,
                      const Progress& progress);

} // namespace shardscope
