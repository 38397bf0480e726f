#include "core/model/edits.h"

#include "core/base/text.h"
#include "core/model/finding_list.h"
#include "core/model/flattened_maps.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

class EntryEditor {
public:
    explicit EntryEditor(ShardedModel& model)
        : m_model(model)
    {
    }

    void run(const Edits& edits)
    {
        forgetFindings(edits);
        for (const auto& [name, edit] : edits) {
            if (const Parameter* found = m_model.find(name))
                replace(m_model.parameters[found - m_model.parameters.data()], edit);
            else
                m_findings.add({.code = "parameter-unknown",
                                .severity = Severity::Warning,
                                .file = m_model.path.string(),
                                .message = "no longer has tensors that you edited, so those edits do not apply"},
                               name);
        }
        std::ranges::move(m_findings.take(), std::back_inserter(m_model.findings));
    }

private:
    void forgetFindings(const Edits& edits)
    {
        std::vector<Finding> kept;
        for (Finding& finding : m_model.findings) {
            // An edit does not mend files that contradict each other.
            const bool ofFiles = finding.code == "ranks-disagree" || finding.code == "stage-missing";
            const auto isEdited = [&](const std::string& name) { return !ofFiles && edits.contains(name); };
            const bool emptied = std::erase_if(finding.parameters, isEdited) > 0 && finding.parameters.empty();
            // A scene has this finding from an earlier check. An edit of the weight can outdate it too.
            if (!emptied && finding.code != "state-differs")
                kept.push_back(std::move(finding));
        }
        m_model.findings = std::move(kept);
    }

    StageLayout entryFor(const std::shared_ptr<const MindSporeLayout>& written, Index stage)
    {
        const Rank first = m_model.stages.firstRank(stage);
        StageLayout entry = m_resolver.resolveEntry(written, stage, first);
        if (!entry.layout)
            return entry;
        if (const Index devices = entry.layout->mesh().size(); devices != m_model.stages.devicesEach) {
            const Finding error{.code = "device-count-mixed",
                                .message = fmt::format("device matrix {} has {}, but the other entries have {}",
                                                       listText(written->devMatrix), countText(devices, "device"),
                                                       m_model.stages.devicesEach),
                                .remedy = "Use a device matrix that covers one whole stage."};
            return {.stage = stage, .error = std::make_shared<const Finding>(error), .written = written};
        }
        auto& mesh = m_meshes[{written->devMatrix, stage}];
        if (!mesh)
            mesh = std::make_shared<const Mesh>(meshIn(m_model, written->devMatrix).startingAt(first));
        return m_resolver.resolveEntry(written, stage, first, mesh);
    }

    void replace(Parameter& parameter, const EntryEdit& edit)
    {
        const StageLayout old = parameter.stages.front();
        const std::optional<Shape> shape = edit.shape ? edit.shape : parameter.tensor.shape;
        const auto change = m_model.changes
                                .try_emplace(parameter.name, EntryChange{old.written, parameter.tensor.shape,
                                                                         old.error ? old.error->message : ""})
                                .first;
        if (change->second.written && *change->second.written == edit.written && change->second.shape == shape)
            m_model.changes.erase(change);

        LayoutEntry listed{.written = m_spellings.share(edit.written), .shape = shape};
        if (old.listed && !edit.written.splitRows.empty())
            listed.splitOffsets = old.listed->splitOffsets;
        for (StageLayout& entry : parameter.stages.edit()) {
            entry = entryFor(listed.written, entry.stage);
            entry.listed = std::make_shared<const LayoutEntry>(listed);
        }
        parameter.notes.clear();
        parameter.mayBeFlattened = false;
        if (shape)
            m_resolver.setRecordedShape(parameter, *shape);
        if (const auto& error = parameter.stages.front().error) {
            Finding finding = *error;
            finding.file = m_model.path.string();
            m_findings.add(finding, parameter.name);
        }
    }

    ShardedModel& m_model;
    Spellings m_spellings;
    EntryResolver m_resolver;
    FindingList m_findings;
    std::map<std::pair<Shape, Index>, std::shared_ptr<const Mesh>> m_meshes;
};

} // namespace

bool canBeEdited(const ShardedModel& model)
{
    return model.provenance.isStrategy() && !model.wholeKind && !model.parameters.empty();
}

void applyEdits(ShardedModel& model, const Edits& edits)
{
    if (!edits.empty())
        EntryEditor(model).run(edits);
}

ShardedModel editedCopy(const ShardedModel& model, const Edits& edits)
{
    ShardedModel copy = model;
    copy.checkpoint = nullptr;
    for (Parameter& parameter : copy.parameters)
        parameter.storage = Storage::Unknown;
    applyEdits(copy, edits);
    return copy;
}

Mesh meshIn(const ShardedModel& model, const Shape& devMatrix)
{
    const Layout* tried = nullptr;
    for (const Parameter& parameter : model.parameters) {
        const Layout* layout = parameter.stages.front().layout.get();
        if (layout && std::exchange(tried, layout) != layout && layout->mesh().inRankOrder()
            && layout->mesh().sizes() == devMatrix)
            return layout->mesh().startingAt(0);
    }
    return Mesh::unnamed(devMatrix);
}

} // namespace shardscope
