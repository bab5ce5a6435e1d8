cmake_minimum_required(VERSION 4.4)
project(mine LANGUAGES CXX)

find_package(kernels_bench REQUIRED)
kernels_bench_add_backend(mine mine.cc)
