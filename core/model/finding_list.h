#pragma once

#include "core/base/finding.h"

#include <set>
#include <unordered_map>

namespace shardscope {

/// Collects findings, making one of all that differ only in their parameters.
class FindingList {
public:
    void add(const Finding& finding);
    void add(const Finding& finding, std::string_view parameter);
    /// For findings whose figures differ from one parameter to the next: those of one code, severity and `cause`
    /// become one, with the first one's message as its example.
    void addAlike(const Finding& finding, std::string_view parameter, std::string_view cause = {});

    /// Errors first, and in each finding weights before their copies; otherwise in the order they came.
    std::vector<Finding> take();

private:
    Finding& groupOf(const Finding& finding, std::string_view distinction);

    std::vector<Finding> m_findings;
    std::unordered_map<std::string, std::size_t> m_places;
    /// The places of findings whose parameters came with different messages.
    std::set<std::size_t> m_varied;
};

} // namespace shardscope
