#include "ui/window/theme_choice.h"

#include "ui/theme.h"

#include <QDBusConnection>
#include <QDBusPendingReply>
#include <QGuiApplication>
#include <QPalette>
#include <QSettings>

namespace shardscope {
namespace {

// Qt 6.4 does not know the desktop's colour scheme. The settings portal does, and else the platform's palette shows it.
constexpr auto portal = "org.freedesktop.portal.Desktop";
constexpr auto portalPath = "/org/freedesktop/portal/desktop";
constexpr auto portalSettings = "org.freedesktop.portal.Settings";
constexpr auto appearance = "org.freedesktop.appearance";
constexpr auto scheme = "color-scheme";

} // namespace

ThemeChoice::ThemeChoice(QObject* parent)
    : QObject(parent)
    , m_systemIsDark(QGuiApplication::palette().window().color().lightness() < 128)
{
    choose(QSettings().value("theme", "system").toString());
    if (!qEnvironmentVariableIsSet("DBUS_SESSION_BUS_ADDRESS"))
        return;
    QDBusConnection bus = QDBusConnection::sessionBus();
    bus.connect(portal, portalPath, portalSettings, "SettingChanged", this,
                SLOT(portalChanged(QString, QString, QDBusVariant)));
    QDBusMessage question = QDBusMessage::createMethodCall(portal, portalPath, portalSettings, "Read");
    question << appearance << scheme;
    connect(new QDBusPendingCallWatcher(bus.asyncCall(question), this), &QDBusPendingCallWatcher::finished, this,
            [this](QDBusPendingCallWatcher* call) {
                if (const QDBusPendingReply<QDBusVariant> reply = *call; reply.isValid())
                    portalChanged(appearance, scheme, reply.value().variant().value<QDBusVariant>());
            });
}

void ThemeChoice::choose(const QString& choice)
{
    m_choice = choice;
    QSettings().setValue("theme", choice);
    applyTheme(choice == "dark" || (choice != "light" && m_systemIsDark) ? darkTheme() : lightTheme());
}

void ThemeChoice::portalChanged(const QString& group, const QString& key, const QDBusVariant& value)
{
    if (group != appearance || key != scheme)
        return;
    m_systemIsDark = value.variant().toUInt() == 1;
    choose(m_choice);
}

} // namespace shardscope
