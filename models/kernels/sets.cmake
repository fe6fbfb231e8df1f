# An instruction set is one file, NAME.h, in this folder. It defines the primitives of c.h, and its
# opening comment has these lines:
#
#   // processor: x86_64, aarch64 or any
#   // rank: the machine's highest is used
#   // flags: for the compiler
#   // needs: features to test for at run time; models/core/cpu.c says how they are named
#
# Given PROCESSOR and OUTPUT, this writes the header that lists them. It leaves the names for that
# processor in `native_sets`, and their flags in `NAME_flags`.
file(GLOB headers ${CMAKE_CURRENT_LIST_DIR}/*.h)
foreach(path ${headers})
  get_filename_component(name ${path} NAME_WE)
  file(STRINGS ${path} lines REGEX "^// (processor|rank|flags|needs): ")
  foreach(line ${lines})
    string(REGEX MATCH "^// ([a-z]+): (.*)" line "${line}")
    string(REPLACE " " ";" ${name}_${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
  endforeach()
  if(lines)
    list(APPEND ranked ${${name}_rank}/${name})
  endif()
endforeach()
list(SORT ranked COMPARE NATURAL)

foreach(entry ${ranked})
  get_filename_component(name ${entry} NAME)
  string(TOUPPER KG_CPU_${name} constant)
  string(APPEND constants "${constant}, ")
  string(APPEND names "\"${name}\", ")
  if(${name}_processor MATCHES "^(any|${PROCESSOR})$")
    list(APPEND native_sets ${name})
    list(TRANSFORM ${name}_needs REPLACE ".+" " && HAS(\\0)")
    list(JOIN ${name}_needs "" test)
    string(APPEND native " each(${name}, ${constant}, 1${test}, __VA_ARGS__)")
  endif()
endforeach()

file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "// Written by models/kernels/sets.cmake.
#pragma once
#define KG_CPU_CONSTANTS ${constants}KG_CPU_BEST
#define KG_CPU_NAMES ${names}\"auto\"
#define KG_NATIVE_SETS(each, ...)${native}
")
