# libkinegate, shared and static, from the folders' own archives.

set(parts kg_pipeline kg_config kg_io kg_models kg_common)
pkg_check_modules(NEEDED REQUIRED QUIET libavformat libavcodec libavutil libswscale libswresample
  openblas yaml-0.1 jansson freetype2 libmicrohttpd zlib libtiff-4 expat libmosquitto)
list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl)
set(dependency_files ${NEEDED_LINK_LIBRARIES} -lm -pthread ${dl})
set(dependency_flags ${NEEDED_LDFLAGS} -lm -pthread ${dl})

# Linked into one object, the inner names can be made local, so that the archive hides them too.
set(object ${PROJECT_BINARY_DIR}/kinegate.o)
list(TRANSFORM parts REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
add_custom_command(OUTPUT ${object} DEPENDS ${parts} VERBATIM
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation --whole-archive ${archives} -o ${object}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${object})
add_custom_target(kg_object DEPENDS ${object})

# Programs get one header, with the types that the lower folders share put in its place.
set(header_parts ${PROJECT_SOURCE_DIR}/pipeline/kinegate.h ${PROJECT_SOURCE_DIR}/common/public.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header_parts})
file(READ pipeline/kinegate.h header)
file(READ common/public.h shared_types)
string(REPLACE "#include \"common/public.h\"\n" "${shared_types}" header "${header}")
file(GENERATE OUTPUT include/kinegate.h CONTENT "${header}")

foreach(kind SHARED STATIC)
  string(TOLOWER kinegate_${kind} target)
  add_library(${target} ${kind} ${object})
  add_dependencies(${target} kg_object)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME kinegate LINKER_LANGUAGE C)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

# The soname changes only with a release that breaks programs.
set_target_properties(kinegate_shared PROPERTIES
  EXPORT_NAME kinegate VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_libraries(kinegate_shared PRIVATE ${dependency_files})
# FFmpeg's log calls back into the library, so dlclose must leave it loaded.
target_link_options(kinegate_shared PRIVATE LINKER:-z,nodelete)

set_target_properties(kinegate_static PROPERTIES EXPORT_NAME static)
target_link_libraries(kinegate_static INTERFACE
  "$<BUILD_INTERFACE:${dependency_files}>" "$<INSTALL_INTERFACE:${dependency_flags}>")
