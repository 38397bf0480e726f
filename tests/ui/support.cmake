file(GLOB support CONFIGURE_DEPENDS ui/support/*.cpp ui/support/*.h)
add_library(shardscope_ui_test_support STATIC ${support})
shardscope_target(shardscope_ui_test_support)
target_link_libraries(shardscope_ui_test_support PUBLIC shardscope_test_support
                                                        $<TARGET_PROPERTY:shardscope_ui,INTERFACE_LINK_LIBRARIES>)
target_precompile_headers(shardscope_ui_test_support PRIVATE ${SHARDSCOPE_COMMON_HEADERS} <QTest> <QtWidgets>
                                                             <nlohmann/json.hpp>)
