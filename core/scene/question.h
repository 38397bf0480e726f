#pragma once

#include "core/base/json.h"
#include "core/layout/sharding.h"
#include "core/scene/shown_tensor.h"

#include <set>

namespace shardscope {

/// The page of a slide that has the key "ask".
inline constexpr std::string_view questionPage = "question";

/// What a student has done so far.
struct Answer {
    /// The choices or the ranks that are picked.
    std::set<Index> picked;
    /// For splitting, the layout so far.
    Sharding sharding;
    /// None until the answer has been checked.
    std::optional<bool> isRight;
    std::string explanation;
};

/// A question that checks its own answer. docs/scenes.md has its keys.
class Question {
public:
    enum class Kind : std::uint8_t { Choose, Ranks, Split };

    struct Choice {
        std::string text;
        std::string why;
        bool isRight = false;
    };

    /// `tensor` is the slide's, and may be null. Throws InputError.
    Question(const Json& ask, const ShownTensor* tensor);

    Kind kind() const { return m_kind; }
    const std::vector<Choice>& choices() const { return m_choices; }
    const Sharding& sharding() const { return m_sharding; }
    const DimNames& names() const { return m_names; }
    /// The element whose holders are asked for.
    const Region& element() const { return m_element; }
    /// What to do, as one sentence.
    std::string task() const;

    /// The things to press: choices, ranks, or the pairs of an axis and a dimension.
    Index optionCount() const;
    std::string optionText(Index option) const;
    bool isOn(const Answer& answer, Index option) const;

    Answer start() const;
    /// Ranks are only picked. A choice and a split are also checked at once.
    Answer pressed(Answer answer, Index option) const;
    Answer checked(Answer answer) const;

private:
    void readChoices(const Json& choices);
    void readElement(const Json& element);
    void readGoal(const Json& goal);
    std::pair<SubAxis, std::size_t> splitOf(Index option) const;
    std::string placeText(Rank rank) const;
    /// Each says what is not right yet. They are empty for a right answer.
    std::string flawOfRanks(const std::set<Index>& ranks) const;
    std::string flawOfSplit(const Sharding& sharding) const;

    Kind m_kind = Kind::Choose;
    std::vector<Choice> m_choices;
    Sharding m_sharding;
    DimNames m_names;
    Region m_element;
    std::optional<Index> m_slices;
    std::optional<Index> m_replicas;
    std::optional<Shape> m_localShape;
    /// What `m_rank` must hold, as regionText() writes it, without spaces. It may be empty.
    std::string m_held;
    Rank m_rank = 0;
};

} // namespace shardscope
