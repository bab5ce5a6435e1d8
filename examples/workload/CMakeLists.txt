cmake_minimum_required(VERSION 4.4)
project(dot_bench LANGUAGES CXX)

find_package(kernels_bench REQUIRED)
kernels_bench_add_program(dot_bench dot.cc)

# A program loads whatever is in modules/ beside it.
kernels_bench_add_backend(standard standard.cc)
set_target_properties(standard PROPERTIES LIBRARY_OUTPUT_DIRECTORY modules)
