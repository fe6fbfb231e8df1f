pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

kg_library(kg_models core/*.c velocity/*.c scene/*.c prediction/*.c papers/*.c)
target_link_libraries(kg_models PUBLIC kg_common PkgConfig::OPENBLAS PkgConfig::JANSSON
  PRIVATE PkgConfig::ZLIB)

file(GLOB weights CONFIGURE_DEPENDS weights/*.safetensors)
foreach(path ${weights})
  get_filename_component(name ${path} NAME_WE)
  kg_embed(kg_models kg_builtin_${name} ${path})
endforeach()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(PROCESSOR x86_64)
else()
  set(PROCESSOR aarch64)
endif()
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(OUTPUT ${generated}/models/instruction_sets.h)
include(kernels/sets.cmake)
target_include_directories(kg_models PUBLIC ${generated})
file(GLOB kernel_headers CONFIGURE_DEPENDS kernels/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_headers})

# Every C file in kernels/ is compiled once for each instruction set, over that set's header.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.c)
foreach(name ${native_sets})
  add_library(kg_kernels_${name} OBJECT ${kernels})
  kg_strict_warnings(kg_kernels_${name})
  target_compile_definitions(kg_kernels_${name} PRIVATE
    KG_ISA=${name} KG_ISA_HEADER="models/kernels/${name}.h")
  target_compile_options(kg_kernels_${name} PRIVATE ${${name}_flags} -fopenmp-simd)
  target_include_directories(kg_kernels_${name} PRIVATE ${generated})
  target_link_libraries(kg_kernels_${name} PRIVATE PkgConfig::OPENBLAS)
  target_sources(kg_models PRIVATE $<TARGET_OBJECTS:kg_kernels_${name}>)
endforeach()
