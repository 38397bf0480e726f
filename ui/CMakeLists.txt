find_package(GIF REQUIRED GLOBAL)
find_package(QCustomPlotQt6 REQUIRED GLOBAL)

shardscope_sources(sources)
# An object library, so that pages which only register themselves are linked.
add_library(shardscope_ui OBJECT ${sources})
shardscope_target(shardscope_ui)
set_target_properties(shardscope_ui PROPERTIES AUTOMOC ON)
target_compile_definitions(shardscope_ui PRIVATE SHARDSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(shardscope_ui PUBLIC shardscope_core Qt6::Widgets Qt6::Svg Qt6::DBus GIF::GIF
                                           QCustomPlotQt6::QCustomPlotQt6)
target_precompile_headers(shardscope_ui PRIVATE ${SHARDSCOPE_COMMON_HEADERS} <QtWidgets>)
shardscope_compile_by_folder(shardscope_ui)

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB_RECURSE bundled CONFIGURE_DEPENDS ${resources}/*.html ${resources}/*.json ${resources}/*.mlir
     ${resources}/*.svg ${resources}/*.txt ${resources}/*.yaml)
qt_add_resources(shardscope_ui bundled PREFIX / BASE ${resources} FILES ${bundled})
