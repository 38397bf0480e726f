#pragma once

#include "core/base/finding.h"

namespace shardscope {

/// Messages start in lower case and have no full stop. This adds the capital letter and the full stop.
std::string asSentence(std::string message);

/// The message as a sentence, with the file's short name in front if there is a file.
std::string findingText(const Finding& finding, bool withRemedy = true);

/// "2 errors, 1 warning". It is empty if there are neither errors nor warnings.
std::string problemCount(const std::vector<Finding>& findings);

/// A sentence that names the errors which the user let pass. Empty if there are none.
std::string allowedText(const std::vector<Finding>& findings);

} // namespace shardscope
