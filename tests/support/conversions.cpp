#include "tests/support/conversions.h"

#include "core/check/verify.h"

namespace shardscope::test {

ConvertPlan planned(const OpenRequest& from, const std::string& to, const ConvertOptions& options)
{
    const auto source = std::make_shared<const ShardedModel>(openModel(from));
    return planConversion(source, openTarget(to, *source), options);
}

std::string problemsOf(const CheckResult& result)
{
    std::string codes;
    for (const Finding& finding : result.findings)
        codes += finding.severity == Severity::Note ? "" : (codes.empty() ? "" : " ") + finding.code;
    return codes;
}

std::string convert(const OpenRequest& from, const std::string& to, const ConvertOptions& options)
{
    try {
        return problemsOf(runConversion(planned(from, to, options)).result);
    } catch (const InputError& error) {
        return error.finding.code;
    }
}

std::string verify(const OpenRequest& from, const std::string& to, const ConvertOptions& options)
{
    const ShardedModel source = openModel(from);
    ShardedModel target = openTarget(to, source);
    return problemsOf(
        verifyOutput(source, target, options.folder, {options.filter, options.dtype, options.allowed}, {}).result);
}

} // namespace shardscope::test
