#include "core/frameworks/mindspore/step_choice.h"
#include "core/base/text.h"
#include "core/frameworks/mindspore/file_names.h"
#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <set>

namespace shardscope {
namespace {

struct SavedFile {
    Rank rank = 0;
    Path path;
    NumberedName name;
    TrainingStep step;
    /// Files of one rank and one series are the same save at different steps.
    std::string series;
    /// How often the job had been started again in this folder.
    Index restart = 0;

    /// A restarted job may count its steps from 1 again.
    auto age() const { return std::tie(restart, step); }
};

/// After a restart, MindSpore saves "net_1-1_5" beside "net-1_10", and then "net_2-1_5".
void findSeries(std::map<Rank, std::vector<SavedFile>>& ranks)
{
    std::map<std::pair<Rank, std::string>, std::set<Index>> counters;
    const auto split = [](const SavedFile& file) {
        const std::string& pattern = file.name.pattern;
        return pattern.ends_with("_#-#_#") && !pattern.ends_with("rank_#-#_#")
                   ? std::pair(file.series.substr(0, file.series.rfind('_')), file.name.numbers.rbegin()[2])
                   : std::pair(file.series, Index{0});
    };
    for (auto& [rank, files] : ranks) {
        for (SavedFile& file : files) {
            const std::string stem = file.path.stem().string();
            file.series = file.name.hasEpochAndStep() ? stem.substr(0, stem.rfind('-')) : file.name.pattern;
            counters[{rank, split(file).first}].insert(split(file).second);
            counters[{rank, file.series}].insert(0);
        }
    }
    // The number may also be a part of the prefix. It counts restarts only if it varies within a rank's folder.
    for (auto& [rank, files] : ranks) {
        for (SavedFile& file : files) {
            const bool isRestarted = counters[{rank, file.series}].size() > 1;
            if (!isRestarted && counters[{rank, split(file).first}].size() > 1)
                std::tie(file.series, file.restart) = split(file);
        }
    }
}

/// Whether a number in the names is the rank, as in rank_3/net3.ckpt. A file may be a copy of another rank's.
bool isRankNumber(const std::vector<SavedFile*>& files, std::size_t place)
{
    std::map<std::string_view, bool> isOwn;
    for (const SavedFile* file : files)
        isOwn[file->name.digits[place]] |= file->name.digits[place].ends_with(std::to_string(file->rank));
    return std::ranges::all_of(isOwn, [](const auto& number) { return number.second; });
}

/// The places of the numbers that count steps, in names that have one pattern.
std::vector<std::size_t> stepPlaces(const std::vector<SavedFile*>& files, bool perRank, bool asked)
{
    const NumberedName& first = files.front()->name;
    const std::size_t count = first.numbers.size() - first.partNumbers();
    if (first.hasEpochAndStep())
        return {count - 2, count - 1};
    // Outside a rank's folder, net_0 and net_1 may as well be ranks.
    if (!perRank && !asked)
        return {};
    std::vector<std::size_t> places;
    std::optional<std::size_t> last;
    for (std::size_t place = 0; place < count; ++place) {
        const auto differs = [&](const SavedFile* a, const SavedFile* b) {
            return a->name.numbers[place] != b->name.numbers[place];
        };
        const bool withinRank =
            std::ranges::adjacent_find(
                files, [&](const SavedFile* a, const SavedFile* b) { return a->rank == b->rank && differs(a, b); })
            != files.end();
        const bool acrossRanks = std::ranges::adjacent_find(files, differs) != files.end();
        if (withinRank || (acrossRanks && !isRankNumber(files, place)))
            places.push_back(place);
        else if (!acrossRanks)
            last = place;
    }
    // The only step of a folder has no number that varies.
    if (places.empty() && asked && last)
        places.push_back(*last);
    return places;
}

class StepChooser {
public:
    StepChooser(FileChoice& choice, const TrainingStep& asked)
        : m_choice(choice)
    {
        std::map<std::string, std::vector<SavedFile*>> byPattern;
        std::set<std::string> suffixes;
        for (const auto& [rank, paths] : choice.files) {
            for (const Path& path : paths)
                m_files[rank].push_back({rank, path, NumberedName(path)});
            for (SavedFile& file : m_files[rank]) {
                byPattern[file.name.pattern].push_back(&file);
                suffixes.insert(lowerCase(file.path.extension().string()));
            }
        }
        choice.mixesContainers = suffixes.size() > 1;
        findSeries(m_files);
        std::set<TrainingStep> steps;
        for (const auto& [pattern, files] : byPattern) {
            const std::vector<std::size_t> places =
                choice.index ? std::vector<std::size_t>() : stepPlaces(files, choice.perRank, !asked.empty());
            for (SavedFile* file : files) {
                for (const std::size_t place : places)
                    file->step.push_back(file->name.numbers[place]);
                steps.insert(file->step);
            }
        }
        steps.erase(TrainingStep());
        choice.steps.assign(steps.begin(), steps.end());
    }

    void keepAsked(const TrainingStep& asked)
    {
        m_choice.step = findStep(m_choice.path, m_choice.steps, asked);
        for (const auto& [rank, files] : m_files) {
            const SavedFile* named = namedByMeta(files);
            keep(files, m_choice.step, named && named->step == m_choice.step ? named : nullptr, false);
        }
        compareRestarts();
    }

    void keepNewest()
    {
        std::map<Rank, const SavedFile*> named;
        std::map<Rank, TrainingStep> newest;
        for (const auto& [rank, files] : m_files) {
            named[rank] = namedByMeta(files);
            newest[rank] = named[rank] ? named[rank]->step : newestOf(files);
        }
        const std::optional<TrainingStep> common = commonStep(newest);
        m_choice.step = common.value_or(TrainingStep());
        for (const auto& [rank, files] : m_files)
            keep(files, common.value_or(newest[rank]), named[rank], !named[rank]);
        compareRestarts();
    }

private:
    /// Null if the folder has no meta.json, or if that file is of no use.
    const SavedFile* namedByMeta(const std::vector<SavedFile>& files)
    {
        const Path meta = files.front().path.parent_path() / "meta.json";
        std::error_code ignored;
        if (!m_choice.perRank || !rankOfFolder(meta.parent_path()) || !std::filesystem::exists(meta, ignored))
            return nullptr;
        std::string problem;
        try {
            const std::optional<std::string> name = readNewestFile(meta);
            if (!name)
                return nullptr;
            const auto found =
                std::ranges::find(files, *name, [](const SavedFile& file) { return file.path.filename().string(); });
            if (found != files.end())
                return &*found;
            problem = fmt::format("names {}, which is not in the folder", *name);
        } catch (const InputError& error) {
            problem = error.finding.message;
        }
        if (std::ranges::count(m_choice.findings, "index-wrong", &Finding::code) == 0)
            m_choice.findings.push_back(
                {.code = "index-wrong",
                 .severity = Severity::Warning,
                 .file = meta.string(),
                 .message = problem + ". Shardscope guesses the newest step from the names of the files instead",
                 .remedy =
                     "MindFormers cannot resume from this folder. Correct last_ckpt_file in each rank's meta.json."});
        return nullptr;
    }

    TrainingStep newestOf(const std::vector<SavedFile>& files) const
    {
        std::map<std::string, const SavedFile*> newest;
        for (const SavedFile& file : files) {
            if (file.step.empty())
                continue;
            if (const SavedFile*& known = newest[file.series]; !known || known->age() < file.age())
                known = &file;
        }
        std::set<TrainingStep> steps;
        std::vector<std::string> names;
        for (const auto& [series, file] : newest) {
            steps.insert(file->step);
            names.push_back(file->path.filename().string());
        }
        if (steps.size() > 1)
            throw fileError(files.front().path.parent_path(), "weights-ambiguous",
                            "has the saves of several jobs, and nothing says which to read: " + someOf(names),
                            "Choose one with --step, if only one job has that step. Or move the others away.");
        return steps.empty() ? TrainingStep() : *steps.begin();
    }

    /// The newest step that every rank has finished, if there is one. Reports ranks whose newest steps differ.
    std::optional<TrainingStep> commonStep(const std::map<Rank, TrainingStep>& newest)
    {
        std::map<TrainingStep, std::vector<Rank>> ranksAt;
        std::map<TrainingStep, std::set<Rank>> holders;
        for (const auto& [rank, step] : newest) {
            ranksAt[step].push_back(rank);
            const Index lastRestart = std::ranges::max(m_files[rank], {}, &SavedFile::restart).restart;
            for (const SavedFile& file : m_files[rank]) {
                if (file.step <= step || file.restart < lastRestart)
                    holders[file.step].insert(rank);
            }
        }
        if (ranksAt.size() == 1)
            return ranksAt.begin()->first;
        std::optional<TrainingStep> common;
        for (const auto& [step, ranks] : holders) {
            if (ranks.size() == newest.size())
                common = step;
        }
        const auto& [early, behind] = *ranksAt.begin();
        const auto& [late, ahead] = *ranksAt.rbegin();
        m_choice.findings.push_back(
            {.code = "steps-disagree",
             .file = m_choice.path.string(),
             .message =
                 fmt::format("the ranks' newest files are from different steps: {} on {}, but {} on {}. "
                             "MindSpore would mix them, with no warning",
                             trainingStepText(early), namedRanks(behind), trainingStepText(late), namedRanks(ahead)),
             .remedy = common && !common->empty()
                           ? fmt::format("All ranks have {}. Pass --step {} to use it, or move the other files away.",
                                         trainingStepText(*common), fmt::join(*common, "_"))
                           : "No step is complete. Restore the missing files, or go back to an earlier checkpoint."});
        if (!common)
            m_choice.error = m_choice.findings.back();
        return common;
    }

    /// Equal steps from different starts of the job are different saves.
    void compareRestarts()
    {
        if (m_ranksByRestart.size() < 2 || m_choice.error)
            return;
        m_choice.error = m_choice.findings.emplace_back(Finding{
            .code = "steps-disagree",
            .file = m_choice.path.string(),
            .message = fmt::format("the job was started again, and only {} saved {} after the last start",
                                   namedRanks(m_ranksByRestart.rbegin()->second), trainingStepText(m_choice.step)),
            .remedy = "Restore the missing files, or move the files of the last start away."});
    }

    /// If meta.json has `named` a file, only its series counts. Of several saves of the step, the last one counts.
    void keep(const std::vector<SavedFile>& files, const TrainingStep& step, const SavedFile* named,
              bool withUnnumbered)
    {
        std::map<std::string, Index> restarts;
        for (const SavedFile& file : files) {
            if (file.step == step)
                restarts[file.series] = std::max(restarts[file.series], file.restart);
        }
        if (named && named->step == step)
            restarts[named->series] = named->restart;
        else if (!restarts.empty())
            m_ranksByRestart[restarts.begin()->second].push_back(files.front().rank);

        std::vector<Path> kept;
        for (const SavedFile& file : files) {
            const bool inSeries = !named || file.series == named->series;
            if (inSeries && file.restart != restarts[file.series])
                m_choice.unread.push_back(file.path);
            else if (inSeries && (file.step == step || (withUnnumbered && file.step.empty())))
                kept.push_back(file.path);
            else
                (file.step == step || file.step.empty() ? m_choice.aside : m_choice.unread).push_back(file.path);
        }
        if (kept.empty()) {
            m_choice.files.erase(files.front().rank);
            return;
        }
        noteOtherSteps(files, *std::ranges::find(files, kept.front(), &SavedFile::path), step);
        m_choice.files[files.front().rank] = std::move(kept);
    }

    void noteOtherSteps(std::vector<SavedFile> files, const SavedFile& kept, const TrainingStep& step)
    {
        const Path& read = kept.path;
        std::erase_if(files, [&](const SavedFile& file) {
            return file.path.extension() != read.extension() || file.step.empty();
        });
        std::optional<FileChoice::AmongSteps>& known = m_choice.amongSteps;
        const auto isRead = [&](const SavedFile& file) { return file.step == step && file.restart == kept.restart; };
        if (std::ranges::all_of(files, isRead) || (known && known->read != known->converted))
            return;
        // For .ckpt MindSpore takes the last name in text order, where step 9 comes after step 10.
        const SavedFile converted = read.extension() == ".ckpt" ? std::ranges::max(files, {}, &SavedFile::path)
                                                                : std::ranges::max(files, {}, &SavedFile::step);
        known = {.read = read, .converted = isRead(converted) ? read : converted.path};
    }

    FileChoice& m_choice;
    std::map<Rank, std::vector<SavedFile>> m_files;
    /// Without the ranks whose meta.json names their file.
    std::map<Index, std::vector<Rank>> m_ranksByRestart;
};

} // namespace

void keepOneStep(FileChoice& choice, const TrainingStep& asked)
{
    StepChooser chooser(choice, asked);
    if (!asked.empty() && !choice.steps.empty())
        return chooser.keepAsked(asked);
    if (!asked.empty())
        choice.findings.push_back(
            {.code = "option-unused",
             .file = choice.path.string(),
             .message = "--step does not apply, because these files do not say which step they are from",
             .remedy = "If they are the step that you want, leave --step out."});
    chooser.keepNewest();
}

} // namespace shardscope
