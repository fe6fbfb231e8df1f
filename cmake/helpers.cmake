function(kg_strict_warnings target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wundef -Wstrict-prototypes -Wmissing-prototypes
    -Wfloat-conversion -Wwrite-strings $<$<BOOL:${KG_WERROR}>:-Werror>)
endfunction()

# A static library of every C file that matches the patterns after its name.
function(kg_library target)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${target} STATIC ${sources})
  kg_strict_warnings(${target})
endfunction()

# Compiles a file in as `const unsigned char SYMBOL[]` (with a zero byte after its end) and
# `const size_t SYMBOL_size`.
function(kg_embed target symbol path)
  get_filename_component(path ${path} ABSOLUTE)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${source} DEPENDS ${path} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DINPUT=${path} -DOUTPUT=${source} -DSYMBOL=${symbol} -P ${script})
  target_sources(${target} PRIVATE ${source})
endfunction()
