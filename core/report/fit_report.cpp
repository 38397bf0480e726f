#include "core/report/fit_report.h"

#include "core/plan/timing.h"
#include "core/report/training_report.h"

#include <algorithm>

namespace shardscope {

std::string peakRangeText(double peak, double peakHigh)
{
    const std::string low = roundedBytes(peak);
    const std::string high = roundedBytes(peakHigh);
    const std::size_t space = low.find(' ');
    return (high.ends_with(low.substr(space)) ? low.substr(0, space) : low) + "–" + high;
}

Table candidateTable(std::vector<Candidate> candidates)
{
    using Text = std::function<std::string(const Candidate&)>;
    const auto all = std::make_shared<const std::vector<Candidate>>(std::move(candidates));
    Table table{.count = std::ssize(*all)};
    const auto add = [&](const char* title, int weight, const std::function<double(const Candidate&)>& number,
                         const Text& text) {
        Table::Column& column =
            table.columns.emplace_back(Table::Column{title, weight, [=](Index row) { return text((*all)[row]); }});
        if (number)
            column.number = [=](Index row) { return number((*all)[row]); };
    };
    const auto addCount = [&](const char* title, int weight, Index usual,
                              const std::function<Index(const Candidate&)>& count) {
        if (std::ranges::any_of(*all, [&](const Candidate& candidate) { return count(candidate) != usual; }))
            add(
                title, weight, [=](const Candidate& candidate) { return real(count(candidate)); },
                [=](const Candidate& candidate) { return std::to_string(count(candidate)); });
    };
    const auto addAmount = [&](const char* title, int weight, std::optional<double> Candidate::* amount,
                               std::string (*text)(double)) {
        add(
            title, weight,
            [=](const Candidate& candidate) {
                return (candidate.*amount).value_or(std::numeric_limits<double>::max());
            },
            [=](const Candidate& candidate) { return candidate.*amount ? text(*(candidate.*amount)) : "unknown"; });
    };
    for (const auto& [title, usual, degree] : {std::tuple("dp", 0, &Degrees::dp),
                                               {"cp", 1, &Degrees::cp},
                                               {"tp", 0, &Degrees::tp},
                                               {"pp", 0, &Degrees::pp},
                                               {"ep", 1, &Degrees::ep}})
        addCount(title, degree == &Degrees::dp ? 9 : 7, usual,
                 [member = degree](const Candidate& candidate) { return candidate.setup.degrees.*member; });
    addCount("ZeRO", 10, all->empty() ? 0 : all->front().setup.zero.value_or(0),
             [](const Candidate& candidate) { return candidate.setup.zero.value_or(0); });
    addCount("Micro-batch", 18, 1, [](const Candidate& candidate) { return candidate.setup.microBatchSize; });
    const Text recomputation = [](const Candidate& candidate) {
        return std::string(recomputationText(candidate.setup));
    };
    if (std::ranges::any_of(*all, [&](const Candidate& candidate) { return !recomputation(candidate).empty(); }))
        add("Recompute", 18, nullptr, recomputation);
    addAmount("Time", 14, &Candidate::seconds, secondsText);
    add("Peak", 25, &Candidate::peak,
        [](const Candidate& candidate) { return peakRangeText(candidate.peak, candidate.peakHigh); });
    add("Verdict", 18, nullptr, [](const Candidate& candidate) {
        return std::string(verdictNames[static_cast<std::size_t>(candidate.verdict)]);
    });
    add("Bubble", 13, &Candidate::bubble, [](const Candidate& candidate) { return percentText(candidate.bubble); });
    addAmount("Between hosts", 22, &Candidate::betweenHosts, roundedBytes);
    table.error = [all](Index row) {
        return (*all)[row].verdict == Verdict::TooLarge ? "The estimated peak is more than the device's memory." : "";
    };
    return table;
}

} // namespace shardscope
