#pragma once

#include <QMenuBar>

namespace shardscope {

/// Every action of the menus that has a key, and the keys of pictures and presentations.
void showShortcuts(QWidget* window, const QMenuBar& menus);
void showAbout(QWidget* window);

} // namespace shardscope
