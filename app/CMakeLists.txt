# An object library, so that commands which only register themselves are linked.
file(GLOB commands CONFIGURE_DEPENDS *.cpp *.h)
add_library(shardscope_commands OBJECT ${commands})
shardscope_target(shardscope_commands)
target_compile_definitions(shardscope_commands PRIVATE SHARDSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(shardscope_commands PUBLIC shardscope_core PRIVATE CLI11::CLI11)
shardscope_compile_by_folder(shardscope_commands)
# Only main.cpp includes CLI11, which is slow to compile and seldom changes.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(shardscope-cli)
target_link_libraries(shardscope-cli PRIVATE shardscope_commands)
set(programs shardscope-cli)

if(NOT SHARDSCOPE_CORE_ONLY)
    file(GLOB desktop CONFIGURE_DEPENDS desktop/*.cpp desktop/*.h)
    add_executable(shardscope ${desktop})
    shardscope_target(shardscope)
    target_link_libraries(shardscope PRIVATE shardscope_commands shardscope_ui)
    shardscope_compile_by_folder(shardscope)
    list(APPEND programs shardscope)
endif()

set_target_properties(${programs} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
