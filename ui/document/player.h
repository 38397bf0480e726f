#pragma once

#include <QElapsedTimer>
#include <QObject>
#include <QTimer>

#include <algorithm>
#include <optional>

namespace shardscope {

/// The time of the plan on screen, in steps: 0 is the source, and n is the end of step n.
class Player : public QObject {
    Q_OBJECT

public:
    static constexpr double secondsPerStep = 2;

    Player();

    double time() const { return m_steps ? std::min(m_time, static_cast<double>(*m_steps)) : m_time; }
    int steps() const { return m_steps.value_or(0); }
    bool playing() const { return m_playing; }
    /// How much of the wait is left, from 1 down. None if the player is not waiting.
    std::optional<double> waitLeft() const;
    double speed() const { return m_speed; }

    /// Until the next plan's steps are set, any time can be asked for and playing waits.
    void expectPlan();
    void setSteps(int steps);
    void setSpeed(double speed);

    /// Pauses there.
    void seek(double time);
    /// From the start, if it is at the end.
    void play();
    /// Waits, and then plays up to the goal. Playing or stepping on ends the wait at once.
    void playAfter(double seconds, std::optional<double> goal);
    void toggle();
    /// Plays to the end of this step or the next; a second call while it does so jumps there, and plays one more step.
    void stepForward();
    void stepBack();

signals:
    void changed();

private:
    void runTo(double goal);
    void tick();

    std::optional<int> m_steps;
    double m_time = 0;
    double m_goal = 0;
    double m_speed = 1;
    bool m_playing = false;
    QTimer m_wait;
    QTimer m_frames;
    QElapsedTimer m_clock;
};

} // namespace shardscope
