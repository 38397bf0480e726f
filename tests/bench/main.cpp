#include "tests/bench/window_bench.h"

#include <QApplication>

#include <benchmark/benchmark.h>

/// After the benchmark library's options may come a PATH and a TARGET for the window.
int main(int argc, char** argv)
{
    benchmark::Initialize(&argc, argv);
    benchmark::SetDefaultTimeUnit(benchmark::kMillisecond);
    if (argc > 1 && argv[1][0] != '-')
        shardscope::registerStalls({argv[1], argc > 2 ? argv[2] : ""});
    else if (benchmark::ReportUnrecognizedArguments(argc, argv))
        return 2;
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
}
