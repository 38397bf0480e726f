#pragma once

#include "app/command.h"

namespace shardscope {

// The options that several commands take.

inline const Option jsonOption{"--json", "", "Print one JSON object and nothing else"};
inline const Option pathOption{"PATH", "", "A strategy file, a folder of them, or a run's output folder"};
inline const Option weightsOption{"--weights", "DIR",
                                  "The run's weights: a folder of rank_N folders, or of whole tensors"};
inline const Option targetArgument{
    "TARGET", "", "The target's strategy, \"merged\" for whole tensors, or degrees such as dp=2,tp=8,pp=1 for a guess"};
inline const Option targetOption{"--target", "PATH", targetArgument.help};
inline const Option paramOption{"--param", "NAME", "The name of the tensor"};
inline const Option shapeOption{"--shape", "8,8", "The tensor's shape. It may include the type: bf16[8,8]"};
inline const Option dtypeOption{"--dtype", "bf16", "The element type, to count bytes and time"};
inline const Option layoutOption{"--layout", "TEXT",
                                 "A layout in any notation, instead of PATH. For example \"dp=2, tp=4 (tp, None)\""};
inline const Option fromOption{
    "--from", "TEXT", "The source layout in any notation, instead of PATH. For example \"dp=2, tp=4 (tp, None)\""};
inline const Option toOption{"--to", "TEXT", "The target layout"};
// Each command explains these two in its own words, with described().
inline const Option rankOption{"--rank", "R", ""};
inline const Option outputOption{"-o,--output", "FILE", ""};

inline Option described(Option option, std::string help)
{
    option.help = std::move(help);
    return option;
}

} // namespace shardscope
