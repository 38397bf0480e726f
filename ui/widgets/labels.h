#pragma once

#include "ui/theme.h"

#include <QLabel>

namespace shardscope {

/// "muted", "good", "warning", "error" or "": what the style sheet colours the widget by.
void setTone(QWidget* widget, const char* tone);

/// A label that never takes its text for markup.
QLabel* plainLabel(const QString& text, Font font, const char* tone = "");

/// A line across a panel.
QWidget* horizontalRule();

/// One plain line that gives way: it is elided where there is too little room, with the whole text as its tooltip.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(Font font, const char* tone = "", Qt::Alignment alignment = Qt::AlignLeft,
                         Qt::TextElideMode mode = Qt::ElideRight);

    QSize minimumSizeHint() const override { return {0, sizeHint().height()}; }

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    Qt::TextElideMode m_mode;
};

} // namespace shardscope
