#include "ui/pages/redistribute/plan_settings.h"

#include "ui/text.h"
#include "ui/widgets/labels.h"

#include <QCheckBox>
#include <QDoubleSpinBox>
#include <QFormLayout>

namespace shardscope {
namespace {

/// Keeps a control and one value of the viewpoint equal. `valueOf` gives a reference to that value.
template <typename Control, typename Sender, typename Value, typename ValueOf>
void mirror(Document& document, Control* control, void (Sender::*edited)(Value), void (Sender::*set)(Value),
            ValueOf valueOf)
{
    const auto follow = [=, &document] {
        Viewpoint viewpoint = document.viewpoint();
        const QSignalBlocker quiet(control);
        (control->*set)(valueOf(viewpoint));
    };
    follow();
    QObject::connect(&document, &Document::changed, control, follow);
    QObject::connect(control, edited, &document, [=, &document](Value value) {
        document.choose(
            "the setting " + control->objectName(), [&](Viewpoint& viewpoint) { valueOf(viewpoint) = value; }, true);
    });
}

} // namespace

PlanSettings::PlanSettings(Document& document)
{
    auto* form = new QFormLayout(this);
    form->setContentsMargins(0, 0, 0, 0);
    form->setVerticalSpacing(4);
    const auto addNumber = [&](const QString& name, double least, int decimals, auto valueOf) {
        auto* box = new QDoubleSpinBox;
        box->setObjectName(name);
        box->setAccessibleName(name);
        box->setDecimals(decimals);
        box->setRange(least, limits::devices);
        box->setKeyboardTracking(false);
        box->setFocusPolicy(Qt::StrongFocus);
        box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        box->setMinimumWidth(60);
        form->addRow(plainLabel(name, Font::Label), box);
        mirror(document, box, &QDoubleSpinBox::valueChanged, &QDoubleSpinBox::setValue, valueOf);
    };
    addNumber("Devices per host", 1, 0, [](Viewpoint& viewpoint) -> auto& { return viewpoint.cluster.devicesPerHost; });
    addNumber("Within a host, GB/s", 0.1, 1, [](Viewpoint& viewpoint) -> auto& { return viewpoint.cluster.hostSpeed; });
    addNumber("Between hosts, GB/s", 0.1, 1,
              [](Viewpoint& viewpoint) -> auto& { return viewpoint.cluster.networkSpeed; });
    addNumber("Latency, µs", 0, 1, [](Viewpoint& viewpoint) -> auto& { return viewpoint.cluster.latency; });

    QLabel* formula = plainLabel(shown(formulaText(document.viewpoint().cluster)), Font::Small, "muted");
    formula->setWordWrap(true);
    form->addRow(formula);
    connect(&document, &Document::changed, formula,
            [formula, &document] { formula->setText(shown(formulaText(document.viewpoint().cluster))); });

    form->addRow(plainLabel("MindSpore's planner", Font::LabelStrong));
    const auto addSwitch = [&](const QString& name, auto valueOf) {
        auto* box = new QCheckBox(name);
        box->setObjectName(name);
        box->setFont(fontOf(Font::Label));
        form->addRow(box);
        mirror(document, box, &QCheckBox::toggled, &QCheckBox::setChecked, valueOf);
    };
    addSwitch("In a graph, not a checkpoint", [](Viewpoint& viewpoint) -> auto& { return viewpoint.form.inGraph; });
    addSwitch("With AllToAll", [](Viewpoint& viewpoint) -> auto& { return viewpoint.form.allToAll; });
    addSwitch("With the rewriting pass", [](Viewpoint& viewpoint) -> auto& { return viewpoint.form.rewrite; });
}

} // namespace shardscope
