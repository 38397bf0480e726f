find_package(Qt6 6.4 REQUIRED COMPONENTS Test)
find_package(rapidcheck REQUIRED)

# The test programs share one copy of the code. With a copy each, they would take 20 GB under the sanitizers.
add_library(shardscope_shared_core SHARED $<TARGET_OBJECTS:shardscope_core>)
target_link_libraries(shardscope_shared_core PUBLIC shardscope_core)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp support/*.h)
add_library(shardscope_test_support STATIC ${support})
shardscope_target(shardscope_test_support)
target_link_libraries(shardscope_test_support PUBLIC shardscope_shared_core Qt6::Test rapidcheck)
target_compile_definitions(shardscope_test_support PUBLIC SHARDSCOPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                          SHARDSCOPE_PROGRAM="${PROJECT_BINARY_DIR}/shardscope")
target_precompile_headers(shardscope_test_support PRIVATE ${SHARDSCOPE_COMMON_HEADERS} <QTest> <nlohmann/json.hpp>)
# Optimising the tests' own code costs more to compile than it saves to run.
target_compile_options(shardscope_test_support PUBLIC -O0)

# A test function that begins with REQUIRE_SHARED() gets a CTest entry of its own, which shows as skipped without
# ../shared. The program's main entry leaves those functions out.
function(shardscope_add_tests name file)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "QT_QPA_PLATFORM=offscreen;SHARDSCOPE_SKIP_SHARED=1")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(REGEX MATCHALL "(void [A-Za-z0-9]+\\(\\)[ \n{]+)?REQUIRE_SHARED" uses "${text}")
    foreach(use IN LISTS uses)
        if(NOT use MATCHES "void ([A-Za-z0-9]+)")
            message(FATAL_ERROR "${file}: REQUIRE_SHARED() must be the first statement of a test function")
        endif()
        add_test(NAME ${name}.${CMAKE_MATCH_1} COMMAND ${name} ${CMAKE_MATCH_1})
        set_tests_properties(${name}.${CMAKE_MATCH_1} PROPERTIES TIMEOUT 900 ENVIRONMENT QT_QPA_PLATFORM=offscreen
                                                                 SKIP_REGULAR_EXPRESSION "SKIP  ")
    endforeach()
endfunction()

# Each LAYER/**/NAME_test.cpp is one Qt Test program, called LAYER_NAME_test.
function(shardscope_tests layer)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${layer}/*_test.cpp)
    foreach(file IN LISTS files)
        cmake_path(GET file STEM stem)
        set(name ${layer}_${stem})
        add_executable(${name} ${file})
        shardscope_target(${name})
        set_target_properties(${name} PROPERTIES AUTOMOC ON)
        target_link_libraries(${name} PRIVATE shardscope_test_support ${ARGN})
        if(layer STREQUAL "ui")
            target_precompile_headers(${name} REUSE_FROM shardscope_ui_test_support)
        else()
            target_precompile_headers(${name} REUSE_FROM shardscope_test_support)
        endif()
        if(layer STREQUAL "app")
            add_dependencies(${name} shardscope shardscope-cli)
        endif()
        shardscope_add_tests(${name} ${file})
    endforeach()
endfunction()

shardscope_tests(core)

# The test of another framework's checkpoint proves that no function in a mindspore folder runs. It links a second copy
# of those folders, in which every function reports that it was entered.
file(GLOB mindspore_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/*/mindspore/*.cpp)
add_library(shardscope_watched_mindspore OBJECT ${mindspore_sources})
shardscope_target(shardscope_watched_mindspore)
shardscope_compile_by_folder(shardscope_watched_mindspore)
set_target_properties(shardscope_watched_mindspore PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(shardscope_watched_mindspore PRIVATE shardscope_core)
# Functions in headers are left out, because the linker may use these copies for all other code too.
target_compile_options(shardscope_watched_mindspore PRIVATE -O0 -finstrument-functions
                                                            -finstrument-functions-exclude-file-list=/usr/,.h)
# The static library supplies the rest of the core, so that every call reaches these copies.
target_link_libraries(core_other_framework_test PRIVATE shardscope_watched_mindspore shardscope_core)
target_link_options(core_other_framework_test PRIVATE LINKER:--as-needed)

if(NOT SHARDSCOPE_CORE_ONLY)
    shardscope_tests(app)
    include(ui/support.cmake)
    add_library(shardscope_shared_ui SHARED)
    target_link_libraries(shardscope_shared_ui PUBLIC shardscope_shared_core shardscope_ui)
    shardscope_tests(ui shardscope_ui_test_support shardscope_shared_ui shardscope_shared_core)
endif()

# ./dev test installs pytest, and names it here.
if(SHARDSCOPE_PYTEST)
    add_test(NAME python COMMAND ${SHARDSCOPE_PYTEST} -q -rs -p no:cacheprovider WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(python PROPERTIES TIMEOUT 900 ENVIRONMENT SHARDSCOPE_PROGRAM=${PROJECT_BINARY_DIR}/shardscope)
endif()
