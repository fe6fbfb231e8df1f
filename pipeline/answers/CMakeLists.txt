kg_library(kg_answers *.c)
target_link_libraries(kg_answers PUBLIC kg_common)
# Lets marked loops reorder their sums, and so vectorise. It links no OpenMP.
target_compile_options(kg_answers PRIVATE -fopenmp-simd)
