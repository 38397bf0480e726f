#include "ui/window/help.h"

#include "ui/widgets/labels.h"

#include <QDialog>
#include <QGridLayout>
#include <QMessageBox>

namespace shardscope {
namespace {

using Keys = QList<std::pair<QString, QString>>;

void collect(const QMenu& menu, Keys& keys)
{
    for (const QAction* action : menu.actions()) {
        if (action->menu() != nullptr)
            collect(*action->menu(), keys);
        else if (!action->shortcut().isEmpty())
            keys.append({action->objectName(), action->shortcut().toString(QKeySequence::NativeText)});
    }
}

} // namespace

void showShortcuts(QWidget* window, const QMenuBar& menus)
{
    QList<std::pair<QString, Keys>> groups;
    for (const QAction* menu : menus.actions()) {
        Keys keys;
        collect(*menu->menu(), keys);
        if (!keys.isEmpty())
            groups.append({menu->text().remove('&'), keys});
    }
    groups.append({"In a picture",
                   {{"Select a neighbour", "Arrows"},
                    {"Pan", "Shift+Arrows"},
                    {"Zoom to the selection", "Enter"},
                    {"Play or pause", "Space"},
                    {"Next control", "Tab"}}});
    groups.append({"On a slide",
                   {{"Step, then slide", "Left, Right"},
                    {"First or last slide", "Home, End"},
                    {"Play or pause", "Space"},
                    {"End presenting", "Esc"}}});

    auto* dialog = new QDialog(window);
    dialog->setObjectName("Shortcuts");
    dialog->setWindowTitle("Keyboard shortcuts");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    auto* grid = new QGridLayout(dialog);
    grid->setContentsMargins(20, 10, 20, 18);
    grid->setHorizontalSpacing(18);
    grid->setVerticalSpacing(4);
    constexpr int rowsPerColumn = 24;
    int row = 0;
    int column = 0;
    for (const auto& [title, keys] : groups) {
        if (row > 0 && row + keys.size() >= rowsPerColumn) {
            grid->setColumnMinimumWidth(column + 2, 8);
            column += 3;
            row = 0;
        }
        grid->addWidget(plainLabel(title, Font::Strong), row++, column, Qt::AlignBottom);
        for (const auto& [name, key] : keys) {
            grid->addWidget(plainLabel(name, Font::Body), row, column);
            grid->addWidget(plainLabel(key, Font::Label, "muted"), row++, column + 1);
        }
        ++row;
    }
    dialog->open();
}

void showAbout(QWidget* window)
{
    QMessageBox::about(
        window, "About Shardscope",
        "<h3>Shardscope " SHARDSCOPE_VERSION "</h3>"
        "<p>Shows how a model is split over many devices, and what moves between them. It also checks and converts "
        "checkpoints.</p>"
        "<p>Free software under the GNU General Public License, version 3 or later, with no warranty. "
        "Built with Qt and QCustomPlot.</p>");
}

} // namespace shardscope
