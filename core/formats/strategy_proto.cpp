#include "core/formats/strategy_file.h"
#include "core/formats/wire.h"

#include <unordered_map>
#include <utility>

namespace shardscope {
namespace {

using protozero::pbf_reader;

OperatorStrategy readOperator(pbf_reader item)
{
    OperatorStrategy result;
    while (item.next()) {
        if (item.tag_and_type() == bytesField(1)) {
            result.name = item.get_string();
        } else if (item.tag_and_type() == bytesField(2)) {
            for (pbf_reader inputs = item.get_message(); inputs.next();) {
                if (inputs.tag_and_type() == numberField(1))
                    result.stage = inputs.get_uint32();
                else if (inputs.tag_and_type() == bytesField(2))
                    result.strategy.push_back(readIntegerList(inputs));
                else
                    inputs.skip();
                checkEntryCount(result.strategy.size());
            }
        } else {
            item.skip();
        }
    }
    return result;
}

/// One map is flat. Several are nested, with an empty one added where a 1-D tensor would otherwise look flat.
void setTensorMap(MindSporeLayout& written, std::vector<std::vector<Index>> maps)
{
    written.nested = maps.size() > 1;
    if (written.nested) {
        std::erase_if(maps, [](const std::vector<Index>& axes) { return axes.empty(); });
        written.tensorMap = std::move(maps);
    } else {
        written.tensorMap = MindSporeLayout::flat({}, maps[0]).tensorMap;
    }
    // A writer that takes the map for unsigned spells -1 in five bytes.
    for (std::vector<Index>& axes : written.tensorMap) {
        for (Index& axis : axes)
            axis = static_cast<std::int32_t>(axis);
    }
}

/// Axes that do not exist are left for the layout's own validation to report.
Shape shapeOfTiles(Shape shape, const MindSporeLayout& written)
{
    const Index axes = std::ssize(written.devMatrix);
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        for (const Index axis : written.tensorMap[dim])
            shape[dim] = checkedProduct(shape[dim], axis >= 0 && axis < axes ? written.devMatrix[axes - 1 - axis] : 1);
    }
    return shape;
}

class LayoutReader {
public:
    explicit LayoutReader(StrategyFile& file)
        : m_file(file)
    {
    }

    void readItem(pbf_reader item)
    {
        LayoutRecord& record = m_file.layouts.emplace_back();
        std::string_view body;
        try {
            while (item.next()) {
                if (item.tag_and_type() == bytesField(1)) {
                    record.name = item.get_string();
                } else if (item.tag_and_type() == bytesField(2)) {
                    const protozero::data_view view = item.get_view();
                    body = {view.data(), view.size()};
                } else {
                    item.skip();
                }
            }
            std::shared_ptr<const LayoutEntry>& known = m_byBytes[body];
            if (!known)
                known = std::make_shared<const LayoutEntry>(readLayout(pbf_reader(body.data(), body.size())));
            record.entry = known;
        } catch (const protozero::exception&) {
            record.entry = unreadableEntry({.code = "entry-unreadable",
                                            .message = "the entry is not valid protobuf",
                                            .remedy = "Copy the file again."});
        } catch (const InputError& error) {
            record.entry = unreadableEntry(error.finding);
        }
    }

private:
    LayoutEntry readLayout(pbf_reader fields)
    {
        MindSporeLayout written;
        std::vector<std::vector<Index>> maps;
        std::vector<Index> offsets;
        bool hasMesh = false;
        bool hasOffsets = false;
        bool hasOptimizerFields = false;
        while (fields.next()) {
            switch (fields.tag_and_type()) {
            case bytesField(1):
                written.devMatrix = readIntegerList(fields);
                hasMesh = true;
                break;
            case bytesField(2):
                maps.push_back(readIntegerList(fields));
                checkEntryCount(maps.size());
                break;
            case bytesField(3):
                written.splitRows = readIntegerList(fields);
                break;
            case bytesField(4):
                offsets = readIntegerList(fields);
                hasOffsets = true;
                break;
            case numberField(5):
                written.field = fields.get_int32();
                break;
            case numberField(6):
                written.optShardStep = fields.get_int32();
                hasOptimizerFields = true;
                break;
            case numberField(7):
                written.optShardSize = fields.get_int32();
                break;
            default:
                fields.skip();
            }
        }
        if (!hasMesh || maps.empty())
            throw InputError("entry-unreadable",
                             hasMesh ? "the entry has no tensor_map" : "the entry has no dev_matrix");
        m_file.lacksOptimizerFields = m_file.lacksOptimizerFields || !hasOptimizerFields;
        setTensorMap(written, std::move(maps));
        // MindFormers writes its inference files itself, and puts the tile's shape where a manual split belongs.
        std::optional<Shape> shape;
        if (m_file.saveCounter == 0 && !hasOffsets && !written.splitRows.empty()
            && written.splitRows.size() == written.tensorMap.size()) {
            shape = shapeOfTiles(std::exchange(written.splitRows, {}), written);
            m_file.ofInference = true;
        }
        return {.written = m_spellings.share(std::move(written)),
                .shape = std::move(shape),
                .splitOffsets = std::move(offsets)};
    }

    StrategyFile& m_file;
    Spellings m_spellings;
    std::unordered_map<std::string_view, std::shared_ptr<const LayoutEntry>> m_byBytes;
};

RankGroup readGroup(pbf_reader item)
{
    RankGroup group;
    while (item.next()) {
        if (item.tag_and_type() == bytesField(1))
            group.name = item.get_string();
        else if (item.tag_and_type() == bytesField(2))
            group.ranks = readIntegerList(item);
        else
            item.skip();
    }
    return group;
}

} // namespace

StrategyFile parseStrategyProto(std::string_view bytes, const Progress& progress)
{
    StrategyFile file;
    LayoutReader layouts(file);
    Index records = 0;
    try {
        // Counting is quick, so a file past the limit is refused before any of it is built.
        std::size_t operators = 0;
        std::size_t entries = 0;
        for (pbf_reader root(bytes.data(), bytes.size()); root.next(); ++records) {
            operators += root.tag_and_type() == bytesField(2) ? 1 : 0;
            entries += root.tag_and_type() == bytesField(3) ? 1 : 0;
            checkEntryCount(std::max(operators, entries));
            root.skip();
        }
        file.operators.reserve(operators);
        file.layouts.reserve(entries);
        records = 0;
        for (pbf_reader root(bytes.data(), bytes.size()); root.next(); ++records) {
            if (root.tag_and_type() == numberField(1))
                file.saveCounter = root.get_uint32();
            else if (root.tag_and_type() == bytesField(2))
                file.operators.push_back(readOperator(root.get_message()));
            else if (root.tag_and_type() == bytesField(3))
                layouts.readItem(root.get_message());
            else
                root.skip();
            progress.step("Reading", records, bytes.size() - root.length(), bytes.size());
        }
    } catch (const protozero::exception& error) {
        throw wireError(error, records);
    }
    return file;
}

StrategyFile parseGroupInfo(std::string_view bytes)
{
    StrategyFile file{.format = StrategyFormat::Groups};
    try {
        for (pbf_reader root(bytes.data(), bytes.size()); root.next();) {
            if (root.tag_and_type() == bytesField(1))
                file.groups.push_back(readGroup(root.get_message()));
            else if (root.tag_and_type() == bytesField(2))
                file.groups.push_back({.ranks = readIntegerList(root), .standIns = true});
            else
                root.skip();
            checkEntryCount(file.groups.size());
        }
    } catch (const protozero::exception& error) {
        throw wireError(error, std::ssize(file.groups));
    }
    return file;
}

} // namespace shardscope
