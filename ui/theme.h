#pragma once

#include <QColor>
#include <QFont>

namespace shardscope {

struct Theme {
    bool dark = false;
    QColor page; ///< behind the panels
    QColor panel;
    QColor card; ///< a device, on a panel
    QColor border;
    QColor text;
    QColor muted; ///< text of second rank, still readable
    QColor faint; ///< lines and marks, not text
    QColor accent;
    QColor accentFill;
    QColor good;
    QColor warning;
    QColor error;
};

const Theme& lightTheme();
const Theme& darkTheme();

/// The theme of the widgets. They get a QEvent::PaletteChange when it changes.
const Theme& currentTheme();
void applyTheme(const Theme& theme);
/// For a run that shows no widget, and only paints figures. It starts faster, because it has no style sheet.
void applyThemeToFigures(const Theme& theme);
/// After a property that the style sheet looks at has changed.
void restyle(QWidget* widget);

enum class Font { Small, Label, LabelStrong, Body, Strong, Title, Caption, Headline, Mono, MonoSmall };
const QFont& fontOf(Font font);

/// `share` 0 gives `from`, and 1 gives `to`.
QColor mix(const QColor& from, const QColor& to, double share);

} // namespace shardscope
