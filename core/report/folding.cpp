#include "core/report/folding.h"

#include "core/base/text.h"
#include "core/model/names.h"
#include "core/notation/notation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

namespace shardscope {
namespace {

std::string numbersText(const std::set<Index>& numbers)
{
    if (numbers.size() == 1)
        return std::to_string(*numbers.begin());
    const bool consecutive = *numbers.rbegin() - *numbers.begin() == std::ssize(numbers) - 1;
    if (numbers.size() <= (consecutive ? 2 : 4))
        return fmt::format("{{{}}}", fmt::join(numbers, ","));
    if (consecutive)
        return fmt::format("{{{}…{}}}", *numbers.begin(), *numbers.rbegin());
    return fmt::format("{{{},{}…{}}}", *numbers.begin(), *std::next(numbers.begin()), *numbers.rbegin());
}

/// A part of a name. All numbers at one place share a branch.
struct Branch {
    std::string_view part;
    std::set<Index> numbers;
    bool state = false;
    Index below = 0;
    std::vector<std::unique_ptr<Branch>> children;
    std::map<std::string_view, Branch*> byPart;
    /// The parameters whose names end here, by kind.
    std::map<std::size_t, std::vector<std::size_t>> kinds;

    Branch& grow(std::string_view next)
    {
        const auto number = numberIn(next);
        Branch*& child = byPart[number ? "0" : next];
        if (child == nullptr)
            child = children.emplace_back(std::make_unique<Branch>(Branch{.part = next})).get();
        if (number)
            child->numbers.insert(*number);
        ++child->below;
        return *child;
    }

    std::string label() const { return numbers.size() > 1 ? numbersText(numbers) : std::string(part); }
};

/// Numbers parameters so that those with equal types and layouts, in whatever stage, get the same.
class Kinds {
public:
    std::size_t of(const Parameter& parameter)
    {
        const Layout* layout = parameter.stages.front().layout.get();
        auto [known, added] = m_layouts.try_emplace(layout);
        if (added)
            known->second =
                m_texts.try_emplace(layout != nullptr ? layoutText(*layout) : "", m_texts.size()).first->second;
        const TensorType& type = parameter.tensor;
        return m_kinds.try_emplace({known->second, type.shape, type.dtype.value_or(DType()).name}, m_kinds.size())
            .first->second;
    }

private:
    std::unordered_map<const Layout*, std::size_t> m_layouts;
    std::unordered_map<std::string, std::size_t> m_texts;
    std::map<std::tuple<std::size_t, std::optional<Shape>, std::string_view>, std::size_t> m_kinds;
};

class Folder {
public:
    explicit Folder(const ShardedModel& model)
        : m_model(model)
    {
    }

    /// `copies` is how many names the numbers above this branch stand for.
    void addChildren(const Branch& branch, std::size_t parent, Total copies = 1)
    {
        for (const auto& child : branch.children)
            add(*child, parent, copies);
    }

    /// Gathers the rows of an overlong list into runs, so that no list is too long to scroll through or to lay out.
    void shortenLists()
    {
        constexpr std::size_t longest = 1000;
        for (std::size_t parent = 0; parent < nodes.size(); ++parent) {
            while (nodes[parent].children.size() > longest) {
                const std::vector<std::size_t> rows = std::exchange(nodes[parent].children, {});
                for (std::size_t first = 0; first < rows.size(); first += longest)
                    gather(std::span(rows).subspan(first, std::min(longest, rows.size() - first)), parent);
            }
        }
    }

    std::vector<FoldNode> nodes{1};

private:
    std::size_t attach(FoldNode node, std::size_t parent)
    {
        node.parent = parent;
        node.row = nodes[parent].children.size();
        nodes[parent].children.push_back(nodes.size());
        nodes.push_back(std::move(node));
        return nodes.size() - 1;
    }

    void gather(std::span<const std::size_t> rows, std::size_t parent)
    {
        const std::size_t run =
            attach({.label = nodes[rows.front()].label + " …", .count = std::ssize(rows), .closed = true}, parent);
        nodes[run].children.assign(rows.begin(), rows.end());
        for (const std::size_t& row : rows) {
            nodes[row].parent = run;
            nodes[row].row = &row - rows.data();
        }
    }

    /// The numbered parts of a parameter's name, as "3" or "3.17".
    std::string numbersOf(std::size_t parameter) const
    {
        std::vector<std::string_view> parts = nameParts(m_model.parameters[parameter].name);
        std::erase_if(parts, [](std::string_view part) { return !numberIn(part); });
        return fmt::format("{}", fmt::join(parts, "."));
    }

    void addKind(const std::vector<std::size_t>& members, std::string label, bool alone, Index repeats,
                 std::size_t parent)
    {
        if (!alone && !numbersOf(members.front()).empty())
            label += fmt::format(" ({}{})", numbersOf(members.front()),
                                 members.size() > 1 ? "…" + numbersOf(members.back()) : "");
        const Index count = members.size() > 1 && (!alone || repeats > 0) ? std::ssize(members) : 0;
        const std::size_t row =
            attach({.label = std::move(label), .count = count, .parameter = members.front()}, parent);
        for (const std::size_t member : members) {
            if (members.size() > 1)
                attach({.label = m_model.parameters[member].name, .parameter = member}, row);
        }
    }

    void add(const Branch& first, std::size_t parent, Total copies)
    {
        const Branch* branch = &first;
        std::string label = branch->label();
        Index repeats = branch->numbers.size() > 1 ? std::ssize(branch->numbers) : 0;
        // A chain without choices is one row.
        while (branch->children.size() == 1 && branch->kinds.empty() && !branch->state) {
            branch = branch->children.front().get();
            label += "." + branch->label();
            repeats = branch->numbers.size() > 1 ? std::max<Index>(1, repeats) * std::ssize(branch->numbers) : repeats;
        }
        copies = std::min<Total>(copies * std::max<Index>(1, repeats), limits::entries + 1);
        std::map<std::size_t, const std::vector<std::size_t>*> inOrder;
        for (const auto& [kind, members] : branch->kinds)
            inOrder[members.front()] = &members;
        for (const auto& [lowest, members] : inOrder)
            addKind(*members, label, inOrder.size() == 1 && std::ssize(*members) == copies, repeats, parent);
        if (branch->state && !branch->children.empty())
            addChildren(*branch, attach({.label = label + ".*", .count = branch->below, .closed = true}, parent));
        else if (!branch->children.empty())
            addChildren(*branch, attach({.label = label, .count = repeats}, parent), copies);
    }

    const ShardedModel& m_model;
};

} // namespace

std::vector<FoldNode> foldParameters(const ShardedModel& model, std::string_view filter, const Progress& progress)
{
    const std::string lowerFilter = lowerCase(filter);
    std::vector<std::string_view> words;
    for (const auto word : std::views::split(lowerFilter, ' '))
        words.emplace_back(word.begin(), word.end());
    Branch weights;
    Branch state;
    Kinds kinds;
    for (std::size_t index = 0; index < model.parameters.size(); ++index) {
        progress.step("Listing parameters", index, index, model.parameters.size());
        const Parameter& parameter = model.parameters[index];
        const std::string name = filter.empty() ? "" : lowerCase(parameter.name);
        if (!std::ranges::all_of(words, [&](std::string_view word) { return name.find(word) != std::string::npos; }))
            continue;
        Branch* branch = parameter.role == Role::Weight ? &weights : &state;
        for (const std::string_view part : nameParts(parameter.name)) {
            const bool prefix = branch == &state;
            branch = &branch->grow(part);
            branch->state = prefix;
        }
        branch->kinds[kinds.of(parameter)].push_back(index);
    }
    Folder folder(model);
    folder.addChildren(weights, 0);
    folder.addChildren(state, 0);
    folder.shortenLists();
    return std::move(folder.nodes);
}

std::vector<RowMark> marksOf(const std::vector<FoldNode>& nodes, const ShardedModel& model,
                             const std::vector<Finding>& findings)
{
    std::vector<RowMark> ofParameters(model.parameters.size());
    const auto mark = [&](std::string_view name, RowMark with) {
        if (const Parameter* parameter = model.find(name)) {
            RowMark& own = ofParameters[parameter - model.parameters.data()];
            own = std::max(own, with);
        }
    };
    for (const auto& [name, change] : model.changes)
        mark(name, RowMark::Changed);
    for (const Finding& finding : findings) {
        if (finding.severity == Severity::Note)
            continue;
        for (const std::string& name : finding.parameters)
            mark(name, finding.severity == Severity::Error ? RowMark::Error : RowMark::Warning);
    }
    std::vector<RowMark> marks(nodes.size());
    for (std::size_t node = 0; node < nodes.size(); ++node) {
        if (!nodes[node].parameter)
            continue;
        const RowMark own = ofParameters[*nodes[node].parameter];
        for (std::size_t row = node; row != 0 && marks[row] < own; row = nodes[row].parent)
            marks[row] = own;
    }
    return marks;
}

} // namespace shardscope
