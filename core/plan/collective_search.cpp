#include "core/plan/collective_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <queue>
#include <unordered_map>
#include <utility>

// A branch-and-bound search over arrangements. A constructed plan finishes every one that is reached, so there always
// is an answer, and the arrangement with the cheapest such plan is extended next. One is dropped when what it has cost,
// plus what ranks still lack of the target, cannot beat the best plan. Costs are shares of the tensor, per rank.

namespace shardscope {
namespace {

constexpr std::size_t mostDigits = 20;
static_assert(Index{1} << mostDigits == limits::devices);
/// The dimensions that either end splits. The search adds unsplit ones up to this few.
constexpr std::size_t mostDims = 2 * mostDigits;
constexpr std::size_t dimsWithSpares = 4;
constexpr Index mostTried = 20'000;
/// Less than any transfer, so that it only breaks ties.
constexpr double costOfAStep = 0x1p-48;

using DigitSet = std::uint32_t;

constexpr DigitSet only(DigitId digit)
{
    return DigitSet{1} << digit;
}

/// An arrangement in a fixed size, without padding, so that it is cheap to copy and is hashed as bytes.
struct State {
    /// The dimensions' digits end to end; the rest are 0.
    std::array<DigitId, mostDigits> digits{};
    std::array<std::uint8_t, mostDims> lengths{};
    /// The digits that are still to be reduced.
    DigitSet pending = 0;

    std::size_t startOf(std::size_t dim) const { return std::accumulate(lengths.begin(), lengths.begin() + dim, 0U); }
    std::span<const DigitId> of(std::size_t dim) const { return {digits.data() + startOf(dim), lengths[dim]}; }
    std::span<DigitId> of(std::size_t dim) { return {digits.data() + startOf(dim), lengths[dim]}; }

    void push(std::size_t dim, DigitId digit)
    {
        const auto at = digits.begin() + startOf(dim + 1);
        std::copy_backward(at, digits.end() - 1, digits.end());
        *at = digit;
        ++lengths[dim];
    }

    DigitId pop(std::size_t dim)
    {
        const auto after = digits.begin() + startOf(dim + 1);
        const DigitId digit = after[-1];
        *std::copy(after, digits.end(), after - 1) = 0;
        --lengths[dim];
        return digit;
    }

    bool operator==(const State&) const = default;
};

struct StateHash {
    std::size_t operator()(const State& state) const
    {
        return std::hash<std::string_view>()({reinterpret_cast<const char*>(&state), sizeof state});
    }
};

using Trace = std::vector<std::pair<StepKind, State>>;

/// A sequence of steps, of which only the last is remembered, since the next move may become part of it.
struct Walk {
    State now;
    State beforeLast;
    std::optional<StepKind> last;
    double cost = 0;
    double costBeforeLast = 0;
    /// Where the steps are written down, if they are.
    Trace* trace = nullptr;
};

/// The arrangements of one problem, and what it costs to go between them.
class Space {
public:
    explicit Space(const CollectiveProblem& problem)
        : sizes(problem.digitSizes)
        , primes(sizes)
        , m_problem(problem)
    {
        std::ranges::sort(primes);
        primes.erase(std::unique(primes.begin(), primes.end()), primes.end());
        chooseDims();
        for (const DigitId digit : problem.to.partial)
            m_kept |= only(digit);
        source = stateOf(problem.from);
        target = stateOf(problem.to);
    }

    std::size_t dims() const { return m_dims.size(); }
    std::span<const DigitId> splitting(const State& state) const
    {
        return {state.digits.data(), state.startOf(dims())};
    }
    double blockOf(const State& state) const { return 1 / static_cast<double>(product(splitting(state))); }

    Index product(std::span<const DigitId> digits) const
    {
        Index all = 1;
        for (const DigitId digit : digits)
            all *= sizes[digit];
        return all;
    }

    Index count(std::span<const DigitId> digits, Index prime) const
    {
        return std::ranges::count_if(digits, [&](DigitId digit) { return sizes[digit] == prime; });
    }

    /// The digits along which ranks hold equal data.
    DigitSet replicaDigits(const State& state) const
    {
        DigitSet rest = (only(sizes.size()) - 1) & ~m_kept & ~state.pending;
        for (const DigitId digit : splitting(state))
            rest &= ~only(digit);
        return rest;
    }

    bool fits(const State& state, std::size_t dim) const
    {
        return m_problem.room[m_dims[dim]] % product(state.of(dim)) == 0;
    }

    /// What a rank lacks, on average, of its block in `to`. An element is on both sides where every digit that it
    /// gives to a rank's position agrees; cuts of different sizes at one place are taken to be independent.
    double lacking(const State& from, const State& to) const
    {
        std::array<DigitId, mostDigits> tied{};
        std::iota(tied.begin(), tied.end(), 0);
        const auto root = [&](DigitId digit) {
            while (tied[digit] != digit)
                digit = tied[digit];
            return digit;
        };
        Index odds = 1;
        for (std::size_t dim = 0; dim < dims(); ++dim) {
            const auto ours = from.of(dim);
            const auto theirs = to.of(dim);
            std::size_t at = 0;
            for (; at < std::min(ours.size(), theirs.size()) && sizes[ours[at]] == sizes[theirs[at]]; ++at) {
                const DigitId left = root(ours[at]);
                const DigitId right = root(theirs[at]);
                tied[left] = right;
                odds *= left == right ? sizes[left] : sizes[left] * sizes[left];
            }
            odds *= product(ours.subspan(at)) * product(theirs.subspan(at));
        }
        return blockOf(to) - 1 / static_cast<double>(odds);
    }

    /// Takes one more move. It joins the last step where one collective can do both.
    void advance(Walk& walk, StepKind kind, const State& next) const
    {
        if (next == walk.now)
            return;
        if (walk.last != kind || (kind == StepKind::AllToAll && !isOneAllToAll(walk.beforeLast, next))) {
            walk.beforeLast = walk.now;
            walk.costBeforeLast = walk.cost;
            walk.last = kind;
            if (walk.trace)
                walk.trace->emplace_back();
        }
        walk.now = next;
        walk.cost = walk.costBeforeLast + costOfAStep + costOf(kind, walk.beforeLast, next);
        if (walk.trace)
            walk.trace->back() = {kind, next};
    }

    Arrangement arrangementOf(const State& state) const
    {
        Arrangement arrangement{.dims = std::vector<std::vector<DigitId>>(m_problem.room.size())};
        for (std::size_t dim = 0; dim < dims(); ++dim)
            arrangement.dims[m_dims[dim]].assign(state.of(dim).begin(), state.of(dim).end());
        for (const DigitId digit : m_problem.from.partial) {
            if ((state.pending | m_kept) & only(digit))
                arrangement.partial.push_back(digit);
        }
        return arrangement;
    }

    const Shape& sizes;
    Shape primes;
    State source;
    State target;

private:
    void chooseDims()
    {
        std::vector<std::size_t> spares;
        for (std::size_t dim = 0; dim < m_problem.room.size(); ++dim)
            (m_problem.from.dims[dim].empty() && m_problem.to.dims[dim].empty() ? spares : m_dims).push_back(dim);
        const Index devices = checkedProduct(sizes);
        std::ranges::stable_sort(spares, std::greater(),
                                 [&](std::size_t dim) { return std::gcd(m_problem.room[dim], devices); });
        for (auto spare = spares.begin(); spare != spares.end() && dims() < dimsWithSpares; ++spare)
            m_dims.push_back(*spare);
    }

    State stateOf(const Arrangement& arrangement) const
    {
        State state;
        for (std::size_t dim = 0; dim < dims(); ++dim) {
            for (const DigitId digit : arrangement.dims[m_dims[dim]])
                state.push(dim, digit);
        }
        for (const DigitId digit : arrangement.partial)
            state.pending |= only(digit) & ~m_kept;
        return state;
    }

    /// Every member of an all-to-all's group sends to every other only if no dimension both gives and takes.
    bool isOneAllToAll(const State& from, const State& to) const
    {
        for (std::size_t dim = 0; dim < dims(); ++dim) {
            const std::size_t shared = std::min(from.lengths[dim], to.lengths[dim]);
            if (!std::ranges::equal(from.of(dim).first(shared), to.of(dim).first(shared)))
                return false;
        }
        return true;
    }

    double costOf(StepKind kind, const State& from, const State& to) const
    {
        if (kind == StepKind::Slice)
            return 0;
        if (kind == StepKind::ReduceScatter)
            return blockOf(from) - blockOf(to);
        if (kind != StepKind::AllReduce)
            return lacking(from, to);
        double chunk = blockOf(from);
        for (std::size_t digit = 0; digit < sizes.size(); ++digit) {
            if (from.pending & ~to.pending & only(digit))
                chunk /= static_cast<double>(sizes[digit]);
        }
        return 2 * (blockOf(from) - chunk);
    }

    const CollectiveProblem& m_problem;
    std::vector<std::size_t> m_dims;
    /// Sums along these stay pending.
    DigitSet m_kept = 0;
};

/// Exchanges two digits of one size, wherever they are.
State withSwapped(const Space& space, State state, DigitId one, DigitId other)
{
    for (DigitId& digit : std::span(state.digits).first(space.splitting(state).size())) {
        if (digit == one)
            digit = other;
        else if (digit == other)
            digit = one;
    }
    return state;
}

/// Finishes any walk: reduce, slice, all-to-all, permute, gather. Blocks shrink, stay level and then grow to the
/// target.
class Finisher {
public:
    Finisher(const Space& space, Walk& walk)
        : m_space(space)
        , m_walk(walk)
    {
    }

    void finish()
    {
        State reduced = m_walk.now;
        reduced.pending = 0;
        m_space.advance(m_walk, StepKind::AllReduce, reduced);
        for (const Index prime : m_space.primes)
            sliceUpTo(prime);
        for (const Index prime : m_space.primes)
            trade(prime);
        putInOrder();
        m_space.advance(m_walk, StepKind::AllGather, m_space.target);
    }

private:
    /// How many more digits of this size the dimension has than in the target.
    Index surplus(const State& state, std::size_t dim, Index prime) const
    {
        return m_space.count(state.of(dim), prime) - m_space.count(m_space.target.of(dim), prime);
    }

    /// Gives the digits of `pool` to the dimensions that lack their size, up to `count` of them. A place gets the digit
    /// that the target has there if it can, and otherwise one that the target does not want elsewhere first.
    void distribute(State& state, DigitSet pool, Index count, Index prime) const
    {
        for (const bool exactly : {true, false}) {
            for (std::size_t dim = 0; count > 0 && dim < m_space.dims(); ++dim) {
                const auto wanted = m_space.target.of(dim);
                for (Index lack = -surplus(state, dim, prime); lack > 0 && count > 0; --lack, --count) {
                    const std::size_t place = state.lengths[dim];
                    const DigitSet right = place < wanted.size() ? pool & only(wanted[place]) : 0;
                    if (exactly && right == 0)
                        break;
                    const auto digit = static_cast<DigitId>(std::countr_zero(right != 0 ? right : pool));
                    state.push(dim, digit);
                    pool &= ~only(digit);
                }
            }
        }
    }

    void sliceUpTo(Index prime)
    {
        State state = m_walk.now;
        const Index lack =
            m_space.count(m_space.splitting(m_space.target), prime) - m_space.count(m_space.splitting(state), prime);
        if (lack <= 0)
            return;
        DigitSet pool = m_space.replicaDigits(state);
        for (std::size_t digit = 0; digit < m_space.sizes.size(); ++digit)
            pool &= m_space.sizes[digit] == prime ? ~DigitSet{0} : ~only(digit);
        distribute(state, pool, lack, prime);
        m_space.advance(m_walk, StepKind::Slice, state);
    }

    void trade(Index prime)
    {
        State state = m_walk.now;
        std::array<Index, mostDims> surpluses{};
        Index lack = 0;
        for (std::size_t dim = 0; dim < m_space.dims(); ++dim) {
            surpluses[dim] = surplus(state, dim, prime);
            lack += std::max<Index>(0, -surpluses[dim]);
        }
        if (lack == 0)
            return;
        // Only a dimension's last digits can leave it, so digits of other sizes may have to make way.
        for (std::size_t dim = 0; dim < m_space.dims(); ++dim) {
            const auto digits = state.of(dim);
            if (surpluses[dim] > 0 && m_space.count(digits.last(surpluses[dim]), prime) < surpluses[dim])
                std::ranges::stable_partition(digits, [&](DigitId digit) { return m_space.sizes[digit] != prime; });
        }
        m_space.advance(m_walk, StepKind::Permute, state);
        DigitSet pool = 0;
        for (std::size_t dim = 0; dim < m_space.dims(); ++dim) {
            for (; surpluses[dim] > 0 && std::popcount(pool) < lack; --surpluses[dim])
                pool |= only(state.pop(dim));
        }
        distribute(state, pool, lack, prime);
        m_space.advance(m_walk, StepKind::AllToAll, state);
    }

    /// Makes every dimension begin with the target's digits.
    void putInOrder()
    {
        State state = m_walk.now;
        for (std::size_t dim = 0; dim < m_space.dims(); ++dim) {
            const auto digits = state.of(dim);
            auto place = digits.begin();
            for (const DigitId wanted : m_space.target.of(dim)) {
                std::iter_swap(place, std::find_if(place, digits.end(), [&](DigitId digit) {
                                   return m_space.sizes[digit] == m_space.sizes[wanted];
                               }));
                if (*place != wanted)
                    state = withSwapped(m_space, state, *place, wanted);
                ++place;
            }
        }
        m_space.advance(m_walk, StepKind::Permute, state);
    }

    const Space& m_space;
    Walk& m_walk;
};

class Search {
public:
    explicit Search(const CollectiveProblem& problem)
        : m_space(problem)
        , m_largestBlock(std::max(m_space.blockOf(m_space.source), m_space.blockOf(m_space.target)))
    {
    }

    CollectiveSolution run(const Progress& progress)
    {
        consider({.now = m_space.source}, 0);
        // Once a plan meets the lower bound, only its number of steps could still fall.
        const double floor = leastLeft(m_space.source) + 2.5 * costOfAStep;
        while (!m_open.empty() && m_tried < mostTried && m_bestCost > floor) {
            progress.report("Searching for collectives", static_cast<double>(m_tried), mostTried);
            m_parent = m_open.top().second;
            m_open.pop();
            const Walk walk = m_nodes[m_parent].walk;
            if (walk.cost <= m_cheapest.at(walk.now) && isPromising(walk))
                extend(walk);
        }
        CollectiveSolution solution = bestSolution();
        if (!m_open.empty() && m_bestCost > floor + 64 * costOfAStep)
            solution.stoppedAfter = m_tried;
        return solution;
    }

private:
    struct Node {
        Walk walk;
        std::size_t parent = 0;
    };

    double leastLeft(const State& state) const
    {
        return state.pending != 0 ? m_space.blockOf(m_space.target) : m_space.lacking(state, m_space.target);
    }

    bool isPromising(const Walk& walk) const { return walk.cost + leastLeft(walk.now) < m_bestCost; }

    void consider(const Walk& walk, std::size_t parent)
    {
        ++m_tried;
        if (!isPromising(walk))
            return;
        const auto [known, isNew] = m_cheapest.try_emplace(walk.now, walk.cost);
        if (!isNew && known->second <= walk.cost)
            return;
        known->second = walk.cost;
        Walk finished = walk;
        Finisher(m_space, finished).finish();
        if (finished.cost < m_bestCost) {
            m_bestCost = finished.cost;
            m_best = m_nodes.size();
        }
        m_open.emplace(finished.cost, m_nodes.size());
        m_nodes.push_back({walk, parent});
    }

    void tryMove(Walk walk, StepKind kind, const State& next)
    {
        m_space.advance(walk, kind, next);
        consider(walk, m_parent);
    }

    void extend(const Walk& walk)
    {
        const DigitSet replicas = m_space.replicaDigits(walk.now);
        for (std::size_t dim = 0; dim < m_space.dims(); ++dim) {
            trySplits(walk, dim, replicas, StepKind::Slice);
            trySplits(walk, dim, walk.now.pending, StepKind::ReduceScatter);
            tryJoins(walk, dim);
        }
        for (const DigitId one : m_space.splitting(walk.now)) {
            for (std::size_t other = 0; other < m_space.sizes.size(); ++other) {
                const bool splits = std::ranges::count(m_space.splitting(walk.now), other) > 0;
                if (m_space.sizes[one] == m_space.sizes[other]
                    && (splits ? one < other : (replicas & only(other)) != 0))
                    tryMove(walk, StepKind::Permute, withSwapped(m_space, walk.now, one, other));
            }
        }
        if (walk.now.pending != 0) {
            State reduced = walk.now;
            reduced.pending = 0;
            tryMove(walk, StepKind::AllReduce, reduced);
        }
    }

    void trySplits(const Walk& walk, std::size_t dim, DigitSet digits, StepKind kind)
    {
        for (; digits != 0; digits &= digits - 1) {
            const auto digit = static_cast<DigitId>(std::countr_zero(digits));
            State next = walk.now;
            next.push(dim, digit);
            next.pending &= ~only(digit);
            if (m_space.fits(next, dim))
                tryMove(walk, kind, next);
        }
    }

    /// The dimension's last digits, any number of them, are gathered or go to another dimension.
    void tryJoins(const Walk& walk, std::size_t dim)
    {
        State rest = walk.now;
        for (std::size_t count = 1; count <= walk.now.lengths[dim]; ++count) {
            rest.pop(dim);
            if (m_space.blockOf(rest) <= m_largestBlock)
                tryMove(walk, StepKind::AllGather, rest);
            for (std::size_t other = 0; other < m_space.dims(); ++other) {
                if (other == dim)
                    continue;
                State next = rest;
                for (const DigitId digit : walk.now.of(dim).last(count))
                    next.push(other, digit);
                if (m_space.fits(next, other))
                    tryMove(walk, StepKind::AllToAll, next);
            }
        }
    }

    CollectiveSolution bestSolution() const
    {
        std::vector<const Walk*> moves;
        for (std::size_t node = m_best; node != 0; node = m_nodes[node].parent)
            moves.push_back(&m_nodes[node].walk);
        Trace trace;
        Walk walk{.now = m_space.source, .trace = &trace};
        for (auto move = moves.rbegin(); move != moves.rend(); ++move)
            m_space.advance(walk, *(*move)->last, (*move)->now);
        Finisher(m_space, walk).finish();

        CollectiveSolution solution;
        State before = m_space.source;
        for (const auto& [kind, state] : trace) {
            if (std::exchange(before, state) != state)
                solution.steps.emplace_back(kind, m_space.arrangementOf(state));
        }
        return solution;
    }

    Space m_space;
    double m_largestBlock;
    std::vector<Node> m_nodes;
    std::unordered_map<State, double, StateHash> m_cheapest;
    using Entry = std::pair<double, std::size_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> m_open;
    std::size_t m_parent = 0;
    std::size_t m_best = 0;
    double m_bestCost = std::numeric_limits<double>::infinity();
    Index m_tried = 0;
};

} // namespace

CollectiveSolution searchCollectives(const CollectiveProblem& problem, const Progress& progress)
{
    return Search(problem).run(progress);
}

} // namespace shardscope
