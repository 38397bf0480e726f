#pragma once

#include "core/base/finding.h"
#include "ui/pictures/picture.h"

namespace shardscope {

/// A finding in a list: a mark for its severity, a title, and its wrapped sentences.
struct FindingRow {
    Severity severity = Severity::Note;
    QString title;
    QString message;
    QString remedy;

    double height(double width) const;
    void paint(QPainter& painter, const QPointF& corner, double width, const Theme& theme) const;
};

/// The tensor that the finding is about, or else its code.
QString titleOf(const Finding& finding);

/// As many of the findings as fit, and a count of the others. With a tensor's name, only those about that tensor.
Drawing drawingOf(std::shared_ptr<const std::vector<Finding>> findings, const std::string& tensor);

} // namespace shardscope
