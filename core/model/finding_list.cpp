#include "core/model/finding_list.h"

#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

void addParameter(Finding& finding, std::string_view parameter)
{
    if (finding.parameters.empty() || finding.parameters.back() != parameter)
        finding.parameters.emplace_back(parameter);
}

} // namespace

Finding& FindingList::groupOf(const Finding& finding, std::string_view distinction)
{
    const auto [place, isNew] = m_places.try_emplace(
        fmt::format("{} {} {}\n{}", finding.code, nameOf(finding.severity), finding.file, distinction),
        m_findings.size());
    if (isNew) {
        m_findings.push_back(finding);
        m_findings.back().parameters.clear();
    }
    return m_findings[place->second];
}

void FindingList::add(const Finding& finding)
{
    Finding& group = groupOf(finding, finding.message);
    for (const std::string& parameter : finding.parameters)
        addParameter(group, parameter);
}

void FindingList::add(const Finding& finding, std::string_view parameter)
{
    addParameter(groupOf(finding, finding.message), parameter);
}

void FindingList::addAlike(const Finding& finding, std::string_view parameter, std::string_view cause)
{
    Finding& group = groupOf(finding, cause);
    addParameter(group, parameter);
    if (group.message != finding.message)
        m_varied.insert(&group - m_findings.data());
}

std::vector<Finding> FindingList::take()
{
    for (const std::size_t place : m_varied) {
        Finding& finding = m_findings[place];
        finding.message += fmt::format(" (these figures are for {})", finding.parameters.front());
    }
    for (Finding& finding : m_findings)
        std::ranges::stable_partition(finding.parameters,
                                      [](const std::string& name) { return roleByPrefix(name) == Role::Weight; });
    std::vector<Finding> findings = std::move(m_findings);
    *this = {};
    sortBySeverity(findings);
    return findings;
}

} // namespace shardscope
