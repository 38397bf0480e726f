#include "ui/theme.h"

#include <QApplication>
#include <QPalette>
#include <QRegularExpression>
#include <QStyle>
#include <QTimer>
#include <QWidget>

#include <array>
#include <utility>

namespace shardscope {
namespace {

const Theme* applied = nullptr;

QFont makeFont(bool mono, int pixels, QFont::Weight weight = QFont::Normal)
{
    QFont font(mono ? "JetBrains Mono" : "Inter");
    // Without shaping there are no ligatures, which would turn HLO's "<=" into one sign.
    font.setStyleHint(mono ? QFont::Monospace : QFont::SansSerif, mono ? QFont::PreferNoShaping : QFont::PreferDefault);
    font.setPixelSize(pixels);
    font.setWeight(weight);
    // Widths then scale with the painter, so a figure is laid out alike at every size.
    font.setHintingPreference(QFont::PreferVerticalHinting);
    return font;
}

QPalette paletteOf(const Theme& theme)
{
    QPalette palette(theme.card, theme.panel);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText,
                            QPalette::ToolTipText}) {
        palette.setColor(role, theme.text);
        palette.setColor(QPalette::Disabled, role, theme.faint);
    }
    palette.setColor(QPalette::Base, theme.panel);
    palette.setColor(QPalette::ToolTipBase, theme.panel);
    palette.setColor(QPalette::AlternateBase, theme.card);
    palette.setColor(QPalette::Highlight, theme.accentFill);
    palette.setColor(QPalette::PlaceholderText, theme.muted);
    palette.setColor(QPalette::Link, theme.accent);
    return palette;
}

QString styleSheetOf(const Theme& theme)
{
    QString sheet = R"(
        #pages { background: @page; }
        #panel { background: @panel; border: 1px solid @border; border-radius: 8px; }
        #banner { background: @accentFill; border-bottom: 1px solid @border; }
        #banner[tone=error] { background: @errorFill; }
        #rule { background: @border; }
        #fix { background: @panel; border: 1px solid @border; border-radius: 8px; }
        #fix:hover { border-color: @accent; }
        QLabel[tone=muted] { color: @muted; }
        QLabel[tone=good] { color: @good; }
        QLabel[tone=warning] { color: @warning; }
        QLabel[tone=error] { color: @error; }
        QMenuBar { background: @panel; padding: 2px 4px; }
        QMenuBar::item { padding: 4px 9px; border-radius: 4px; background: transparent; }
        QMenuBar::item:selected { background: @accentFill; }
        QMenu { background: @panel; border: 1px solid @faint; padding: 4px 0; }
        QMenu::item:selected { background: @accentFill; color: @text; }
        QMenu::item:disabled { color: @faint; }
        QMenu::separator { height: 1px; background: @border; margin: 3px 0; }
        QStatusBar { border-top: 1px solid @border; }
        QStatusBar::item { border: none; }
        QSplitter::handle { background: @border; }
        QLineEdit, QComboBox, QAbstractSpinBox { background: @panel; border: 1px solid @border; border-radius: 6px; padding: 4px 6px; }
        QLineEdit:focus, QComboBox:focus, QAbstractSpinBox:focus { border-color: @accent; }
        QLineEdit[tone=error] { border-color: @error; }
        QAbstractSpinBox::up-button, QAbstractSpinBox::down-button { width: 0; border: none; }
        QComboBox { padding-right: 2px; combobox-popup: 0; }
        QComboBox::drop-down { border: none; width: 18px; }
        QComboBox::down-arrow { image: url(:/icons/chevron.svg); width: 10px; height: 10px; }
        QPushButton { background: @card; border: 1px solid @border; border-radius: 6px; padding: 5px 12px; }
        QPushButton:default:enabled { background: @accentFill; color: @accent; border-color: @accent; }
        QPushButton:disabled { color: @muted; }
        QPushButton:hover, QToolButton:hover { background: @accentFill; }
        QPushButton:focus, QToolButton:focus { border-color: @accent; outline: none; }
        QPushButton:checked, QToolButton:checked { background: @accentFill; color: @accent; }
        QPushButton::menu-indicator { image: url(:/icons/chevron.svg); width: 10px; height: 10px; subcontrol-position: right center; right: 6px; }
        QPushButton[tone=menu] { padding-right: 22px; }
        QToolButton { background: transparent; border: 1px solid transparent; border-radius: 5px; padding: 2px 5px; }
        QToolButton[tone=axis]:!checked { background: @card; border-color: @faint; }
        QToolButton[tone=bare] { padding: 0; }
        QToolButton:disabled { background: transparent; }
        QToolButton::menu-indicator { image: none; }
        #chip { background: @card; border-radius: 9px; padding: 0 8px; }
        #chip[tone=good] { background: @goodFill; color: @good; }
        #chip[tone=warning] { background: @warningFill; color: @warning; }
        #chip[tone=error] { background: @errorFill; color: @error; }
        #primary { background: @accent; }
        #primary:focus { border-color: @text; }
        #primary:disabled { background: @border; }
        #segments { background: @card; border: 1px solid @border; border-radius: 6px; }
        #segments QToolButton:!checked { color: @muted; }
        QTabBar::tab { color: @muted; background: transparent; padding: 9px 6px; border-bottom: 3px solid transparent; }
        QTabBar::tab:selected { color: @accent; border-bottom-color: @accent; }
        QTabBar::tab:hover:!selected { color: @text; }
        #Subjects::tab { color: @muted; background: @card; border: none; border-radius: 6px; padding: 5px 2px 5px 8px; margin-right: 4px; }
        #Subjects::tab:selected { color: @panel; background: @text; }
        #Subjects QToolButton { padding: 0; }
        QAbstractScrollArea { border: none; }
        QComboBox QAbstractItemView { border: 1px solid @faint; padding: 2px; }
        QTreeView { outline: none; }
        QTableView { gridline-color: @border; }
        QHeaderView::section { background: @panel; color: @muted; border: none; border-bottom: 1px solid @border; padding: 4px 6px; }
        QScrollBar { background: transparent; }
        QAbstractScrollArea::corner { background: transparent; border: none; }
        QScrollBar:vertical { width: 10px; }
        QScrollBar:horizontal { height: 10px; }
        QScrollBar::handle { background: @faint; border-radius: 3px; margin: 2px; min-height: 24px; min-width: 24px; }
        QScrollBar::handle:vertical { min-width: 0; }
        QScrollBar::handle:horizontal { min-height: 0; }
        QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
        QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
        QSlider::groove:horizontal { height: 4px; background: @border; border-radius: 2px; }
        QSlider::sub-page:horizontal { background: @accent; border-radius: 2px; }
        QSlider::handle:horizontal { width: 12px; margin: -4px 0; background: @accent; border-radius: 6px; }
        QSlider::handle:horizontal:focus { background: @text; }
        QProgressBar { background: @border; border: none; border-radius: 3px; max-height: 6px; }
        QProgressBar::chunk { background: @accent; border-radius: 3px; }
        QToolTip { color: @text; background: @panel; border: 1px solid @faint; padding: 4px; }
    )";
    // Longer names come first, since they begin like the shorter ones.
    const std::initializer_list<std::pair<const char*, QColor>> colours{
        {"@accentFill", theme.accentFill},
        {"@goodFill", mix(theme.panel, theme.good, 0.13)},
        {"@warningFill", mix(theme.panel, theme.warning, 0.13)},
        {"@errorFill", mix(theme.panel, theme.error, 0.12)},
        {"@accent", theme.accent},
        {"@error", theme.error},
        {"@page", theme.page},
        {"@panel", theme.panel},
        {"@card", theme.card},
        {"@border", theme.border},
        {"@text", theme.text},
        {"@muted", theme.muted},
        {"@faint", theme.faint},
        {"@good", theme.good},
        {"@warning", theme.warning}};
    for (const auto& [name, colour] : colours)
        sheet.replace(name, colour.name());
    return sheet;
}

} // namespace

void restyle(QWidget* widget)
{
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
    widget->update();
}

const Theme& lightTheme()
{
    static const Theme theme{.dark = false,
                             .page = 0xf4f6fa,
                             .panel = 0xffffff,
                             .card = 0xf5f7fb,
                             .border = 0xdfe4ed,
                             .text = 0x1b2130,
                             .muted = 0x626e87,
                             .faint = 0xb4bccc,
                             .accent = 0x2b5ce0,
                             .accentFill = 0xe3ebfd,
                             .good = 0x17785a,
                             .warning = 0xa85b00,
                             .error = 0xc4303a};
    return theme;
}

const Theme& darkTheme()
{
    static const Theme theme{.dark = true,
                             .page = 0x12151c,
                             .panel = 0x1a1e28,
                             .card = 0x232936,
                             .border = 0x323a4b,
                             .text = 0xe7eaf2,
                             .muted = 0x9aa5bc,
                             .faint = 0x566078,
                             .accent = 0x7ba2ff,
                             .accentFill = 0x27365a,
                             .good = 0x5fd0a8,
                             .warning = 0xf0b05a,
                             .error = 0xff8189};
    return theme;
}

const Theme& currentTheme()
{
    return applied != nullptr ? *applied : lightTheme();
}

void applyThemeToFigures(const Theme& theme)
{
    applied = &theme;
    QApplication::setFont(fontOf(Font::Body));
}

void applyTheme(const Theme& theme)
{
    if (applied == nullptr) {
        QApplication::setStyle("Fusion");
        QApplication::setFont(fontOf(Font::Body));
        // Replacing a style sheet takes half a second, so one holds both themes and a property of the window chooses.
        static const QRegularExpression selector(R"((^ +|, )(?=[#Q][^;\n]*\{))", QRegularExpression::MultilineOption);
        qApp->setStyleSheet(styleSheetOf(lightTheme())
                            + styleSheetOf(darkTheme()).replace(selector, R"(\1[dark=true] )"));
    }
    for (QWidget* window : QApplication::topLevelWidgets()) {
        if (window->parent() == nullptr)
            window->setProperty("dark", theme.dark);
    }
    if (std::exchange(applied, &theme) == &theme)
        return;
    QApplication::setPalette(paletteOf(theme));
    // What is hidden waits until the rest has been painted.
    for (QWidget* widget : QApplication::allWidgets()) {
        if (widget->isVisible())
            restyle(widget);
        else
            QTimer::singleShot(150, widget, [widget] { restyle(widget); });
    }
}

const QFont& fontOf(Font font)
{
    // A font keeps the engine of the thread that used it last.
    thread_local const std::array fonts{makeFont(false, 11),
                                        makeFont(false, 12),
                                        makeFont(false, 12, QFont::DemiBold),
                                        makeFont(false, 13),
                                        makeFont(false, 13, QFont::DemiBold),
                                        makeFont(false, 14, QFont::DemiBold),
                                        makeFont(false, 16),
                                        makeFont(false, 22, QFont::DemiBold),
                                        makeFont(true, 13),
                                        makeFont(true, 11)};
    return fonts[static_cast<std::size_t>(font)];
}

QColor mix(const QColor& from, const QColor& to, double share)
{
    const auto between = [share](int a, int b) { return qRound(a + (b - a) * share); };
    return {between(from.red(), to.red()), between(from.green(), to.green()), between(from.blue(), to.blue())};
}

} // namespace shardscope
