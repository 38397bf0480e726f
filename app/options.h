#pragma once

#include "app/command.h"

#include <algorithm>

namespace shardscope {

// The options that several commands take.

inline const Option jsonOption{"--json", "", "Print one JSON object and nothing else"};
inline const Option pathOption{
    "PATH", "", "A strategy file, a YAML, a config.json, a checkpoint, or the output folder of a run or a trainer"};
inline const Option weightsOption{"--weights", "DIR",
                                  "The run's weights: a folder of rank_N folders, or of whole tensors"};
inline const Option stepOption{"--step", "N",
                               "The training step of the weights, such as 100, or 2_100 with its epoch. The default is "
                               "the one that the trainer marked as its latest, or else the highest"};
inline const Option configOption{"--config", "FILE",
                                 "The model's MindFormers YAML or config.json. The default is the one in PATH"};
inline const Option devicesOption{"--devices", "N", "The job's number of devices, if its files do not state it"};
inline const Option familyOption{"--family", "FILE",
                                 "A file that describes a family of models that Shardscope does not know"};
inline const Option stripPrefixOption{"--strip-prefix", "TEXT",
                                      "Remove this from the start of the tensors' names, such as \"student.\""};
inline const Option allowOption{"--allow", "CODE", "Let the errors with this code pass. It can be given several times",
                                true};
inline const Option excludeOption{
    "--exclude", "GLOB",
    "Leave out these tensors and their state, such as \"lm_head.*\". It can be given several times", true};
inline const Option weightsOnlyOption{"--weights-only", "", "Leave out optimizer state, gradients and counters"};
inline const Option targetArgument{
    "TARGET", "",
    "The target's strategy or YAML, degrees such as dp=2,tp=8,pp=1, or whole tensors: merged, unified or hf"};
inline const Option targetOption{"--target", "PATH", targetArgument.help};
inline const Option paramOption{"--param", "NAME", "The name of the tensor"};
inline const Option shapeOption{"--shape", "8,8", "The tensor's shape. It may include the type: bf16[8,8]"};
inline const Option dtypeOption{"--dtype", "bf16", "The element type, to count bytes and time"};
inline const Option layoutOption{"--layout", "TEXT",
                                 "A layout in any notation, instead of PATH. For example \"dp=2, tp=4 (tp, None)\""};
inline const Option fromOption{
    "--from", "TEXT", "The source layout in any notation, instead of PATH. For example \"dp=2, tp=4 (tp, None)\""};
inline const Option toOption{"--to", "TEXT",
                             "The target layout. It is not needed if --from is a warning of XLA, which names both"};
// Each command explains these two in its own words, with described().
inline const Option rankOption{"--rank", "R", ""};
inline const Option outputOption{"-o,--output", "FILE", ""};

/// Adds the options that say how to open PATH, after the positional arguments. A command may have its own --devices.
inline std::vector<Option> withSourceOptions(std::vector<Option> own)
{
    auto place = std::ranges::find_if(own, [](const Option& option) { return option.name.starts_with('-'); });
    for (const Option& option :
         {weightsOption, stepOption, configOption, familyOption, devicesOption, stripPrefixOption}) {
        if (std::ranges::count(own, option.name, &Option::name) == 0)
            place = own.insert(place, option) + 1;
    }
    return own;
}

inline Option described(Option option, std::string help)
{
    option.help = std::move(help);
    return option;
}

} // namespace shardscope
