#pragma once

#include "core/base/sizes.h"

#include <QSpinBox>

namespace shardscope {

/// A whole number from 1 up, with two arrows that lead to its next useful values. Any other can be typed.
class Stepper : public QSpinBox {
public:
    Stepper(const QString& name, int most);

    /// The arrows then go through the divisors of this number. With 0, they go through the powers of two.
    void setWhole(Index whole) { m_whole = whole; }
    void stepBy(int steps) override;
    QSize sizeHint() const override { return {60, 30}; }
    QSize minimumSizeHint() const override { return {48, 30}; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    /// `direction` is 1 or -1. It gives the value itself at either end.
    int nextValue(int direction) const;

    Index m_whole = 0;
};

} // namespace shardscope
