find_package(benchmark REQUIRED)

shardscope_sources(sources)
add_executable(shardscope_bench EXCLUDE_FROM_ALL ${sources})
shardscope_target(shardscope_bench)
target_link_libraries(shardscope_bench PRIVATE shardscope_ui shardscope_ui_test_support shardscope_test_support
                                               shardscope_core benchmark::benchmark)
# It times the code as the program links it, and not the tests' shared copy.
target_link_options(shardscope_bench PRIVATE LINKER:--as-needed)
# The tests' support would switch optimisation off.
target_compile_options(shardscope_bench PRIVATE -O2)
