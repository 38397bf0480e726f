#pragma once

#include "ui/document/player.h"

#include <QSlider>
#include <QToolButton>

namespace shardscope {

/// Play, pause, step, speed and a slider to scrub with.
class Transport : public QWidget {
public:
    explicit Transport(Player& player);

protected:
    void changeEvent(QEvent* event) override;

private:
    void drawIcons();
    void follow();

    Player& m_player;
    QToolButton* m_play;
    QToolButton* m_back;
    QToolButton* m_forward;
    QToolButton* m_speed;
    QSlider* m_slider;
    bool m_drawnPlaying = false;
};

} // namespace shardscope
