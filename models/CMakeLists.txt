pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

kg_library(kg_models *.c velocity/*.c prediction/*.c)
target_link_libraries(kg_models PUBLIC kg_common PkgConfig::OPENBLAS PkgConfig::JANSSON)

file(GLOB weights CONFIGURE_DEPENDS weights/*.safetensors)
foreach(path ${weights})
  get_filename_component(name ${path} NAME_WE)
  kg_embed(kg_models kg_builtin_${name} ${path})
endforeach()

# Every C file in kernels/ is compiled once for each instruction set, over kernels/NAME.h.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.c)
function(kg_instruction_set name)
  if(NOT kernels)
    return()
  endif()
  add_library(kg_kernels_${name} OBJECT ${kernels})
  kg_strict_warnings(kg_kernels_${name})
  target_compile_definitions(kg_kernels_${name} PRIVATE
    KG_ISA=${name} KG_ISA_HEADER="models/kernels/${name}.h")
  target_compile_options(kg_kernels_${name} PRIVATE ${ARGN})
  target_link_libraries(kg_kernels_${name} PRIVATE PkgConfig::OPENBLAS)
  target_sources(kg_models PRIVATE $<TARGET_OBJECTS:kg_kernels_${name}>)
endfunction()

kg_instruction_set(c -Wno-psabi) # Its wide vectors never cross a call.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  kg_instruction_set(avx2 -mavx2 -mfma)
  kg_instruction_set(avx512 -mavx512vnni -mavx512bw -mavx512dq -mavx512vl -mfma
                     -mprefer-vector-width=512)
else()
  kg_instruction_set(neon -march=armv8.2-a+dotprod)
endif()
