#pragma once

#include "core/convert/convert.h"
#include "core/frameworks/frameworks.h"

namespace shardscope::test {

ConvertPlan planned(const OpenRequest& from, const std::string& to, const ConvertOptions& options);

/// The codes of the errors and warnings.
std::string problemsOf(const CheckResult& result);

// Both give problemsOf() the result. The output is in the options' folder.
std::string convert(const OpenRequest& from, const std::string& to, const ConvertOptions& options);
std::string verify(const OpenRequest& from, const std::string& to, const ConvertOptions& options);

} // namespace shardscope::test
