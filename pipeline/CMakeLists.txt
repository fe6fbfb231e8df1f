pkg_check_modules(FREETYPE REQUIRED IMPORTED_TARGET freetype2)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
find_file(KG_FONT DejaVuSans.ttf REQUIRED
  DOC "The TrueType font that is compiled in for overlays"
  PATHS /usr/share/fonts /usr/local/share/fonts /Library/Fonts $ENV{HOME}/Library/Fonts
  PATH_SUFFIXES truetype/dejavu dejavu dejavu-sans-fonts truetype TTF)

kg_library(kg_pipeline analysis/*.c api/*.c batch/*.c draw/*.c graph/*.c page/*.c records/*.c
  run/*.c training/*.c */*/*.c)
kg_embed(kg_pipeline kg_font_file ${KG_FONT})
file(GLOB page_files CONFIGURE_DEPENDS page/files/*)
foreach(path ${page_files})
  get_filename_component(name ${path} NAME)
  string(MAKE_C_IDENTIFIER kg_page_${name} symbol)
  kg_embed(kg_pipeline ${symbol} ${path})
endforeach()
target_link_libraries(kg_pipeline PUBLIC kg_config kg_io kg_models PRIVATE PkgConfig::FREETYPE
  PkgConfig::MICROHTTPD)
# Lets marked loops reorder their sums, and so vectorise. It links no OpenMP.
target_compile_options(kg_pipeline PRIVATE -fopenmp-simd)

# Each stages/KIND/NAME.c defines kg_NAME_stage.
file(GLOB stages CONFIGURE_DEPENDS stages/*/*.c)
foreach(path ${stages})
  get_filename_component(name ${path} NAME_WE)
  string(APPEND declarations "extern const kg_stage_type kg_${name}_stage;\n")
  string(APPEND addresses "&kg_${name}_stage, ")
endforeach()
file(CONFIGURE OUTPUT stage_types.c CONTENT "#include \"pipeline/stage.h\"
${declarations}const kg_stage_type *const kg_stage_types[] = {${addresses}NULL};
")
target_sources(kg_pipeline PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/stage_types.c)
