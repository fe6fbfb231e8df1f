file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(kinegate ${sources})
kg_strict_warnings(kinegate)
# On the finished library, so that it can reach nothing but kinegate.h, and the static one, so that
# it is a single file. kg_config lends it only the parsing of numbers and the spelling hints.
target_link_libraries(kinegate PRIVATE kinegate_static kg_config)
set_target_properties(kinegate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
