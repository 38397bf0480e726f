shardscope_sources(sources)
add_executable(shardscope ${sources})
shardscope_target(shardscope)
set_target_properties(shardscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(shardscope PRIVATE SHARDSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(shardscope PRIVATE shardscope_ui CLI11::CLI11)
target_precompile_headers(shardscope PRIVATE ${SHARDSCOPE_COMMON_HEADERS} <nlohmann/json.hpp>)
shardscope_compile_quickly("check|command|diff|draw|extract|graph|main|plan|render|verify|window")

install(TARGETS shardscope)
# With optimisation g++ 12 sees an impossible length inside std::string.
set_property(SOURCE needs.cpp APPEND PROPERTY COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow;-Wno-array-bounds>")
