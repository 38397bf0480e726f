#include "app/desktop/drawing.h"

#include "app/inputs.h"
#include "app/options.h"
#include "app/plan_input.h"
#include "app/runs.h"
#include <QLoggingCategory>

namespace shardscope {

std::unique_ptr<QApplication> startQt(bool onScreen)
{
    if (!onScreen) {
        // Qt's warnings are about the desktop session, which a picture does not need.
        QLoggingCategory::setFilterRules("*.warning=false");
        QHashSeed::setDeterministicGlobalSeed(); // a PDF lists its fonts in hash order
        qputenv("QT_QPA_PLATFORM", "offscreen");
        for (const char* name : {"QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS", "QT_FONT_DPI", "QT_QPA_PLATFORMTHEME"})
            qunsetenv(name);
    }
    static int count = 1;
    static std::string name = "shardscope";
    static std::array<char*, 2> words{name.data(), nullptr};
    QApplication::setOrganizationName("shardscope");
    QApplication::setApplicationName("shardscope");
    QApplication::setDesktopFileName("shardscope");
    return std::make_unique<QApplication>(count, words.data());
}

const Theme& themeArgument(const Arguments& arguments)
{
    return arguments.choice(themeOption, {"light", "dark"}) == "dark" ? darkTheme() : lightTheme();
}

Sources sourcesArgument(const Arguments& arguments)
{
    return {arguments.required(pathOption),
            arguments.text(targetArgument).value_or(""),
            arguments.text(weightsOption).value_or(""),
            dtypeArgument(arguments),
            stepArgument(arguments),
            arguments.text(configOption).value_or(""),
            deviceCountArgument(arguments),
            arguments.text(stripPrefixOption).value_or(""),
            arguments.text(familyOption).value_or("")};
}

} // namespace shardscope
