#pragma once

#include "core/scene/scene.h"
#include "ui/export/web_lesson.h"

namespace shardscope {

/// Gets a slide ready. The result holds until the next call.
using SlideFigures = std::function<FigureAt(Index slide)>;

/// "pdf" or "html", by the suffix in any letter case; empty for another.
std::string handoutFormatOf(const Path& path);

/// Where a slide comes to rest.
double endOf(const Slide& slide, const Figure& figure);

/// The error in a slide's figure, unless the slide shows it on purpose. An expected error that is missing is one too.
std::optional<Finding> surpriseIn(const Slide& slide, const Figure& figure);

/// Writes all slides atomically, as a PDF with a page for each or as one web page that plays them. `style` applies to
/// every slide. A slide with an error shows it, and the error is returned. Throws InputError.
std::vector<Finding> writeHandout(const Path& path, const Scene& scene, const SlideFigures& figures,
                                  const PictureStyle& style, const QSize& size, const Theme& theme,
                                  const Progress& progress = {}, const WebLinks& links = {});

} // namespace shardscope
