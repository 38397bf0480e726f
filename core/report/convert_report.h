#pragma once

#include "core/check/verify.h"
#include "core/convert/convert.h"
#include "core/report/facts.h"
#include "core/report/table.h"

namespace shardscope {

/// What a conversion will read, write and leave out.
Facts convertSummary(const ConvertPlan& plan);

/// Adds the findings, and what was not checked.
void addResult(Facts& facts, const CheckResult& result);

// One or two sentences on how the work ended.
std::string convertVerdict(const ConvertPlan& plan, const ConvertOutcome& outcome);
std::string verifyVerdict(const Verification& done);
/// The tensors whose values differ, the worst first.
Table differenceTable(const Verification& done);

} // namespace shardscope
