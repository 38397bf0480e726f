#include "core/model/flattened_maps.h"

#include "core/base/text.h"
#include "core/layout/sharding.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

using Joins = std::vector<std::size_t>;

/// A dimension can belong to the next one only if each of its pieces has length 1. That is likely if both are split.
Joins possibleJoins(const Parameter& parameter, bool likelyOnly)
{
    const StageLayout& entry = parameter.stages.front();
    Joins joins;
    if (!entry.layout || !entry.layout->written() || entry.layout->written()->nested)
        return joins;
    const MindSporeLayout& written = *entry.layout->written();
    const auto parts = [&](std::size_t dim) {
        const Index axis = written.tensorMap[dim][0];
        return axis < 0 ? 1 : written.devMatrix[written.devMatrix.size() - 1 - axis];
    };
    const std::optional<Shape>& shape = parameter.tensor.shape;
    if ((shape && shape->size() != written.tensorMap.size()) || !written.splitRows.empty() || written.field != 0)
        return joins;
    for (std::size_t dim = 0; dim + 1 < written.tensorMap.size(); ++dim) {
        const bool likely = parts(dim) > 1 && parts(dim + 1) > 1;
        if (shape ? (*shape)[dim] == parts(dim) && (likely || !likelyOnly) : likely)
            joins.push_back(dim);
    }
    return joins;
}

bool isValidShape(const Shape& shape)
{
    try {
        validateShape(shape);
        return true;
    } catch (const InputError&) {
        return false;
    }
}

Shape joinedShape(const Shape& shape, const Joins& joins)
{
    Shape joined;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        if (dim > 0 && std::ranges::binary_search(joins, dim - 1))
            joined.back() = checkedProduct(joined.back(), shape[dim]);
        else
            joined.push_back(shape[dim]);
    }
    return joined;
}

/// The joins that turn the recorded shape into the true one, if there are any.
std::optional<Joins> joinsBetween(const Shape& recorded, const Shape& shape, const Joins& possible)
{
    Joins joins;
    std::size_t dim = 0;
    for (const Index length : shape) {
        if (dim == recorded.size())
            return std::nullopt;
        Index product = recorded[dim];
        for (; product < length && std::ranges::binary_search(possible, dim); ++dim) {
            joins.push_back(dim);
            product = checkedProduct(product, recorded[dim + 1]);
        }
        ++dim;
    }
    return joinedShape(recorded, joins) == shape ? std::optional(joins) : std::nullopt;
}

} // namespace

StageLayout EntryResolver::resolveEntry(const std::shared_ptr<const MindSporeLayout>& written, Index stage,
                                        Rank firstRank, const std::shared_ptr<const Mesh>& mesh)
{
    const auto [known, isNew] = m_entries.try_emplace({written, firstRank, mesh});
    StageLayout& entry = known->second;
    if (isNew) {
        entry.written = written;
        try {
            entry.layout = std::make_shared<const Layout>(
                resolve(*written, mesh ? *mesh : Mesh::unnamed(written->devMatrix).startingAt(firstRank)));
        } catch (const InputError& error) {
            entry.error = std::make_shared<const Finding>(error.finding);
        }
    }
    entry.stage = stage;
    return entry;
}

std::shared_ptr<const Layout> EntryResolver::respell(const StageLayout& entry, MindSporeLayout written)
{
    const Mesh& own = entry.layout->mesh();
    std::shared_ptr<const Mesh>& mesh = m_meshes[entry.layout];
    if (!mesh && own.inRankOrder() && own.sizes() == written.devMatrix
        && own != Mesh::unnamed(written.devMatrix).startingAt(own.firstRank()))
        mesh = std::make_shared<const Mesh>(own);
    return resolveEntry(m_spellings.share(std::move(written)), entry.stage, own.firstRank(), mesh).layout;
}

std::shared_ptr<const Finding> EntryResolver::misfit(const std::shared_ptr<const Layout>& layout, const Shape& shape)
{
    const auto [known, isNew] = m_misfits.try_emplace({layout, shape});
    try {
        if (isNew)
            static_cast<void>(Sharding(*layout, shape));
    } catch (const InputError& error) {
        known->second = std::make_shared<const Finding>(error.finding);
    }
    return known->second;
}

void EntryResolver::join(Parameter& parameter, const Joins& joins)
{
    if (joins.empty())
        return;
    const std::size_t length = parameter.stages.front().layout->dims().size();
    const std::string flat = parameter.stages.front().layout->written()->tensorMapText();
    for (StageLayout& entry : parameter.stages.edit()) {
        if (!entry.layout || entry.layout->dims().size() != length)
            continue;
        MindSporeLayout nested = *entry.layout->written();
        nested.nested = true;
        for (auto dim = joins.rbegin(); dim != joins.rend(); ++dim) {
            std::vector<Index>& axes = nested.tensorMap[*dim];
            axes.insert(axes.end(), nested.tensorMap[*dim + 1].begin(), nested.tensorMap[*dim + 1].end());
            nested.tensorMap.erase(nested.tensorMap.begin() + *dim + 1);
        }
        entry.layout = respell(entry, nested);
    }
    if (parameter.tensor.shape)
        parameter.tensor.shape = joinedShape(*parameter.tensor.shape, joins);
    parameter.mayBeFlattened = false;
    parameter.notes.push_back(fmt::format("The file's tensor map {} is flattened. It means {}. MindSpore's converter "
                                          "refuses flattened maps.",
                                          flat, parameter.stages.front().layout->written()->tensorMapText()));
}

void EntryResolver::setRecordedShape(Parameter& parameter, const Shape& shape)
{
    parameter.tensor.shape = shape;
    if (const Joins likely = possibleJoins(parameter, true); !likely.empty()) {
        // Optimizer sharding cannot cut tiles of one row, so there the map is flattened for certain.
        const Cuts& rows = parameter.stages.front().layout->dims()[0];
        if (likely[0] == 0 && std::ranges::any_of(rows, &Cut::byOptimizer) && isValidShape(shape))
            join(parameter, likely);
        else
            parameter.mayBeFlattened = true;
    }
    for (StageLayout& entry : parameter.stages.edit()) {
        if (!entry.layout)
            continue;
        entry.error = misfit(entry.layout, *parameter.tensor.shape);
        if (entry.error)
            entry.layout = nullptr;
    }
}

void EntryResolver::setTrueShape(Parameter& parameter, const Shape& shape)
{
    validateShape(shape);
    std::optional<Joins> joins;
    if (parameter.tensor.shape)
        joins = joinsBetween(*parameter.tensor.shape, shape, possibleJoins(parameter, false));
    if (joins)
        join(parameter, *joins);
    else if (!parameter.tensor.shape)
        regroup(parameter, std::ssize(shape));
    for (const StageLayout& entry : parameter.stages) {
        if (const auto error = entry.layout ? misfit(entry.layout, shape) : nullptr)
            throw InputError(*error);
    }
    parameter.tensor.shape = shape;
    parameter.mayBeFlattened = false;
}

bool EntryResolver::regroup(Parameter& parameter, Index tensorRank)
{
    const std::shared_ptr<const Layout> layout = parameter.stages.front().layout;
    if (!layout)
        return false;
    for (const bool likelyOnly : {true, false}) {
        const Joins joins = possibleJoins(parameter, likelyOnly);
        if (layout->tensorRank() - std::ssize(joins) == tensorRank) {
            join(parameter, joins);
            return true;
        }
    }
    return layout->tensorRank() == tensorRank;
}

void EntryResolver::regroupWhereLikely(Parameter& parameter)
{
    if (parameter.tensor.shape)
        join(parameter, possibleJoins(parameter, true));
}

Parameter withShape(const Parameter& parameter, const Shape& shape)
{
    EntryResolver resolver;
    Parameter shaped = parameter;
    for (std::size_t at = 0; at < shaped.stages.size(); ++at) {
        const StageLayout& entry = parameter.stages[at];
        // An entry that only its recorded shape made invalid may fit this one.
        if (!entry.layout && entry.written && parameter.tensor.shape) {
            const StageLayout bare = resolver.resolveEntry(entry.written, entry.stage, 0);
            if (bare.layout)
                shaped.stages.edit()[at] =
                    resolver.resolveEntry(entry.written, entry.stage, entry.stage * bare.layout->mesh().size());
        }
        requireLayout(shaped, shaped.stages[at]);
    }
    try {
        resolver.setTrueShape(shaped, shape);
    } catch (InputError& error) {
        error.finding.parameters = {parameter.name};
        throw;
    }
    return shaped;
}

} // namespace shardscope
