#pragma once

#include "ui/document/document.h"

namespace shardscope {

enum class WeightsTask { Convert, Verify };

/// Shows a dialog that converts the document's source to its target, or verifies such a conversion. The document must
/// have both. The dialog deletes itself when it is closed.
void openWeightsDialog(WeightsTask task, Document& document, QWidget* parent);

} // namespace shardscope
