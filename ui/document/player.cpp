#include "ui/document/player.h"

#include <cmath>
#include <limits>

namespace shardscope {

Player::Player()
{
    m_frames.setInterval(16);
    m_frames.setTimerType(Qt::PreciseTimer);
    connect(&m_frames, &QTimer::timeout, this, &Player::tick);
    m_wait.setSingleShot(true);
    connect(&m_wait, &QTimer::timeout, this, [this] { runTo(m_goal); });
}

std::optional<double> Player::waitLeft() const
{
    return m_wait.isActive() ? std::optional(m_wait.remainingTime() / std::max(1.0, 1.0 * m_wait.interval()))
                             : std::nullopt;
}

void Player::expectPlan()
{
    m_steps.reset();
    seek(0);
}

void Player::setSteps(int steps)
{
    m_steps = steps;
    m_time = time();
    if (m_playing)
        runTo(m_goal);
    emit changed();
}

void Player::setSpeed(double speed)
{
    m_speed = std::clamp(speed, 0.25, 8.0);
    emit changed();
}

void Player::seek(double time)
{
    m_wait.stop();
    m_frames.stop();
    m_playing = false;
    m_time = std::max(0.0, time);
    m_time = this->time();
    emit changed();
}

void Player::play()
{
    if (m_wait.isActive())
        return runTo(m_goal);
    if (m_steps && m_time >= *m_steps)
        m_time = 0;
    runTo(std::numeric_limits<double>::infinity());
}

void Player::playAfter(double seconds, std::optional<double> goal)
{
    m_goal = goal.value_or(std::numeric_limits<double>::infinity());
    m_wait.start(qRound(1000 * seconds));
    emit changed();
}

void Player::toggle()
{
    if (m_playing)
        seek(m_time);
    else
        play();
}

void Player::stepForward()
{
    const double end = std::floor(m_time) + 1;
    if (!m_playing)
        return runTo(end);
    const bool wasStepping = m_goal == end;
    seek(end);
    if (wasStepping)
        runTo(end + 1);
}

void Player::stepBack()
{
    seek(std::ceil(m_time) - 1);
}

void Player::runTo(double goal)
{
    m_wait.stop();
    m_goal = goal;
    m_playing = true;
    m_clock.start();
    if (m_steps)
        m_frames.start();
    emit changed();
}

void Player::tick()
{
    m_time += static_cast<double>(m_clock.restart()) / 1000 * m_speed / secondsPerStep;
    const double goal = std::min(m_goal, static_cast<double>(steps()));
    if (m_time >= goal)
        seek(goal);
    else
        emit changed();
}

} // namespace shardscope
