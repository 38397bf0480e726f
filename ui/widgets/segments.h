#pragma once

#include <QButtonGroup>
#include <QFrame>

namespace shardscope {

/// A few exclusive choices side by side.
class Segments : public QFrame {
    Q_OBJECT

public:
    explicit Segments(const QStringList& choices);

    int current() const { return m_buttons.checkedId(); }
    void setCurrent(int index);
    /// Hides or shows one choice.
    void setOffered(int index, bool offered);
    /// The first becomes the current one.
    void setChoices(const QStringList& choices);

signals:
    /// Only for the user's own choice.
    void chosen(int index);

private:
    QButtonGroup m_buttons;
};

} // namespace shardscope
