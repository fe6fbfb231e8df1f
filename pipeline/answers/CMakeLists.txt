kg_library(kg_answers *.c)
target_link_libraries(kg_answers PUBLIC kg_common)
