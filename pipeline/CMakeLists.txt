add_subdirectory(answers)
add_subdirectory(draw)

kg_library(kg_pipeline *.c stages/*.c training/*.c training/sequence/*.c)
target_link_libraries(kg_pipeline PUBLIC kg_config kg_io kg_models kg_draw)
target_compile_definitions(kg_pipeline PRIVATE KG_VERSION="${PROJECT_VERSION}")

# Each stages/NAME.c defines kg_NAME_stage.
file(GLOB stages CONFIGURE_DEPENDS stages/*.c)
foreach(path ${stages})
  get_filename_component(name ${path} NAME_WE)
  string(APPEND declarations "extern const kg_stage_type kg_${name}_stage;\n")
  string(APPEND addresses "&kg_${name}_stage, ")
endforeach()
file(CONFIGURE OUTPUT stage_types.c CONTENT "#include \"pipeline/stage.h\"
${declarations}const kg_stage_type *const kg_stage_types[] = {${addresses}NULL};
")
target_sources(kg_pipeline PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/stage_types.c)
