#pragma once

#include "ui/export/figure.h"

namespace shardscope {

/// All that can be asked for by name: the figure's panels, and its subtitle.
QStringList panelNames(const Figure& figure);

/// Only these panels, which grow to fill the room. The first becomes the main one. Without names, the figure keeps its
/// usual panels. A name that the figure lacks becomes its failure.
Figure withPanels(Figure figure, const QStringList& names);

/// The later figure, with its main panel shown at both moments.
Figure beforeAndAfter(const Figure& before, Figure after);

} // namespace shardscope
