#include "core/scene/question.h"

#include "core/base/text.h"
#include "core/scene/slide_json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace shardscope {
namespace {

constexpr Index mostChoices = 6;
constexpr Index mostRanksAsked = 16;
constexpr Index mostSplitOptions = 9;

void requireOnly(const Json& object, std::string_view what, const std::vector<std::string_view>& keys)
{
    for (const auto& item : jsonObject(object, what).items()) {
        if (std::ranges::count(keys, item.key()) == 0)
            throw InputError("scene-invalid", fmt::format("\"{:.60}\" is not a key of {}", item.key(), what),
                             fmt::format("The keys are {}.", fmt::join(keys, ", ")));
    }
}

std::string sliceCountsText(const Layout& layout)
{
    return fmt::format("{}, each on {}", countText(layout.sliceCount(), "slice"),
                       countText(layout.replicas(), "device"));
}

} // namespace

Question::Question(const Json& ask, const ShownTensor* tensor)
{
    requireOnly(ask, "ask", {"choose", "holders_of", "split_until"});
    if (ask.size() != 1)
        throw invalidScene("ask must have exactly one of choose, holders_of and split_until");
    if (ask.contains("choose")) {
        readChoices(ask["choose"]);
        return;
    }
    if (!tensor || tensor->source.layouts.size() != 1 || !tensor->tensor.shape)
        throw invalidScene(fmt::format("{} needs a layout, and a tensor with a shape", ask.begin().key()));
    m_sharding = {tensor->source.layouts.front(), *tensor->tensor.shape};
    m_names = tensor->tensor.names;
    const Mesh& mesh = m_sharding.mesh();
    if (mesh.ranks().back() + 1 != mesh.size() || mesh.size() > mostRanksAsked)
        throw invalidScene(
            fmt::format("a question's mesh must have the ranks from 0 on, and at most {}", mostRanksAsked));
    if (ask.contains("holders_of"))
        readElement(ask["holders_of"]);
    else
        readGoal(ask["split_until"]);
}

void Question::readChoices(const Json& choices)
{
    for (const Json& choice : jsonList(choices, "choose")) {
        requireOnly(choice, "a choice", {"text", "why", "right"});
        const Json right = choice.value("right", Json(false));
        if (!right.is_boolean())
            throw invalidScene("right must be true or false");
        m_choices.push_back({jsonString(jsonMember(choice, "text", "a choice"), "text"), textOr(choice, "why"), right});
    }
    if (m_choices.size() < 2 || std::ssize(m_choices) > mostChoices
        || std::ranges::none_of(m_choices, &Choice::isRight))
        throw invalidScene(fmt::format("choose must list 2 to {} choices, and one must be right", mostChoices));
}

void Question::readElement(const Json& element)
{
    m_kind = Kind::Ranks;
    const std::vector<Index> indices = jsonIntegers(element, "holders_of");
    if (!std::ranges::equal(indices, m_sharding.shape(), [](Index at, Index length) { return at >= 0 && at < length; }))
        throw invalidScene(fmt::format("holders_of is {}, which is no element of a tensor of shape {}",
                                       listText(indices), listText(m_sharding.shape())));
    for (const Index at : indices)
        m_element.push_back({{at, at + 1}});
}

void Question::readGoal(const Json& goal)
{
    m_kind = Kind::Split;
    requireOnly(goal, "split_until", {"slices", "replicas", "local_shape", "rank", "holds"});
    if (goal.contains("slices"))
        m_slices = jsonInteger(goal["slices"], "slices");
    if (goal.contains("replicas"))
        m_replicas = jsonInteger(goal["replicas"], "replicas");
    if (goal.contains("local_shape"))
        m_localShape = jsonIntegers(goal["local_shape"], "local_shape");
    m_held = replacedText(textOr(goal, "holds"), " ", "");
    m_rank = jsonInteger(goal.value("rank", Json(0)), "rank");
    if (!m_sharding.mesh().positionOf(m_rank) || optionCount() > mostSplitOptions)
        throw invalidScene(fmt::format(
            "split_until needs a rank of the mesh, and at most {} pairs of an axis and a dimension", mostSplitOptions));
    if (flawOfSplit(m_sharding).empty())
        throw invalidScene("the slide's layout already meets split_until, so there is nothing to do");
}

std::string Question::task() const
{
    if (m_kind == Kind::Choose)
        return "Choose an answer.";
    if (m_kind == Kind::Ranks)
        return "Click every rank that holds the marked element.";
    return "Click to split a dimension, and again to undo that.";
}

Index Question::optionCount() const
{
    if (m_kind == Kind::Choose)
        return std::ssize(m_choices);
    const Mesh& mesh = m_sharding.mesh();
    return m_kind == Kind::Ranks ? mesh.size() : std::ssize(mesh.axes()) * std::ssize(m_sharding.shape());
}

std::pair<SubAxis, std::size_t> Question::splitOf(Index option) const
{
    const auto [axis, dim] = std::div(option, std::ssize(m_sharding.shape()));
    return {m_sharding.mesh().subAxis(axis), dim};
}

std::string Question::placeText(Rank rank) const
{
    const Mesh& mesh = m_sharding.mesh();
    std::vector<std::string> parts;
    for (const Index coordinate : mesh.coordinatesAt(*mesh.positionOf(rank)))
        parts.push_back(fmt::format("{}={}", mesh.axes()[parts.size()].name, coordinate));
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string Question::optionText(Index option) const
{
    if (m_kind == Kind::Choose)
        return m_choices[option].text;
    if (m_kind == Kind::Ranks)
        return placeText(option);
    const auto [axis, dim] = splitOf(option);
    std::string what = fmt::format("dimension {}", dim);
    if (dim < m_names.size() && !m_names[dim].empty())
        what = "the " + m_names[dim];
    else if (m_sharding.shape().size() == 2)
        what = dim == 0 ? "the rows" : "the columns";
    return fmt::format("{} splits {}", m_sharding.mesh().nameOf(axis), what);
}

bool Question::isOn(const Answer& answer, Index option) const
{
    if (m_kind != Kind::Split)
        return answer.picked.contains(option);
    const auto [axis, dim] = splitOf(option);
    return std::ranges::count(answer.sharding.layout().dims()[dim], axis, &Cut::axis) > 0;
}

Answer Question::start() const
{
    return {.sharding = m_sharding};
}

Answer Question::pressed(Answer answer, Index option) const
{
    if (option < 0 || option >= optionCount())
        return answer;
    if (m_kind == Kind::Choose)
        return checked({.picked = {option}});
    if (m_kind == Kind::Ranks) {
        if (answer.picked.erase(option) == 0)
            answer.picked.insert(option);
        return {answer.picked, answer.sharding};
    }
    try {
        const auto [axis, dim] = splitOf(option);
        return checked({.sharding = {answer.sharding.layout().toggled(axis, dim), m_sharding.shape()}});
    } catch (const InputError& error) {
        return {.sharding = answer.sharding,
                .isRight = false,
                .explanation = "That cannot be done: " + error.finding.message + '.'};
    }
}

std::string Question::flawOfRanks(const std::set<Index>& ranks) const
{
    Index missing = 0;
    for (Rank rank = 0; rank < optionCount(); ++rank) {
        const Region held = *m_sharding.regionOf(rank);
        if (ranks.contains(rank) && !overlaps(held, m_element))
            return fmt::format("Rank {} stands at {}, so it holds {}.", rank, placeText(rank), regionText(held));
        missing += !ranks.contains(rank) && overlaps(held, m_element) ? 1 : 0;
    }
    if (missing == 0)
        return {};
    if (ranks.empty())
        return "First find the slice that has the element, and then the ranks that have that slice.";
    return fmt::format("{} it too. An axis that splits nothing makes replicas.",
                       countText(missing, "more rank holds", "more ranks hold"));
}

std::string Question::flawOfSplit(const Sharding& sharding) const
{
    const Layout& layout = sharding.layout();
    if (m_slices.value_or(layout.sliceCount()) != layout.sliceCount()
        || m_replicas.value_or(layout.replicas()) != layout.replicas())
        return fmt::format("This gives {}.", sliceCountsText(layout));
    if (m_localShape && m_localShape != sharding.largestLocalShape())
        return fmt::format("A device's slice has the shape {}, and not {}.", listText(sharding.largestLocalShape()),
                           listText(*m_localShape));
    const std::string held = regionText(*sharding.regionOf(m_rank));
    if (!m_held.empty() && replacedText(held, " ", "") != m_held)
        return fmt::format("Rank {} holds {}, and not {}.", m_rank, held, replacedText(m_held, ",", ", "));
    return {};
}

Answer Question::checked(Answer answer) const
{
    if (m_kind == Kind::Choose) {
        if (!answer.picked.empty()) {
            answer.isRight = m_choices[*answer.picked.begin()].isRight;
            answer.explanation = m_choices[*answer.picked.begin()].why;
        }
        return answer;
    }
    answer.explanation = m_kind == Kind::Ranks ? flawOfRanks(answer.picked) : flawOfSplit(answer.sharding);
    answer.isRight = answer.explanation.empty();
    if (!*answer.isRight)
        return answer;
    const Rank rank = answer.picked.empty() ? m_rank : *answer.picked.begin();
    answer.explanation = fmt::format("The layout has {}. Rank {} stands at {}, so it holds {}.",
                                     sliceCountsText(answer.sharding.layout()), rank, placeText(rank),
                                     regionText(*answer.sharding.regionOf(rank)));
    return answer;
}

} // namespace shardscope
