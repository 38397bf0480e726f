#pragma once

#include "ui/document/document.h"

#include <QWidget>

namespace shardscope {

/// The cluster that times are estimated for, with the formula, and the forms of MindSpore's planner.
class PlanSettings : public QWidget {
public:
    explicit PlanSettings(Document& document);
};

} // namespace shardscope
