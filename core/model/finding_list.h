#pragma once

#include "core/base/finding.h"

#include <set>
#include <unordered_map>

namespace shardscope {

/// Collects findings. Findings that differ only in their parameters become one.
class FindingList {
public:
    void add(const Finding& finding);
    void add(const Finding& finding, std::string_view parameter);
    /// For findings whose figures differ from one parameter to the next. All findings with one code, severity and
    /// `cause` become one. It keeps the first message as an example.
    void addAlike(const Finding& finding, std::string_view parameter, std::string_view cause = {});

    /// Errors come first; otherwise the order is kept. Within a finding, weights come before their state.
    std::vector<Finding> take();

private:
    Finding& groupOf(const Finding& finding, std::string_view distinction);

    std::vector<Finding> m_findings;
    std::unordered_map<std::string, std::size_t> m_places;
    /// The indexes of findings that joined different messages.
    std::set<std::size_t> m_varied;
};

} // namespace shardscope
