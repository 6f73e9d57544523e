# vma-cub: NVIDIA's own primitives, as the peer of the queries. `npm run build:cub` builds it, for
# this machine's card unless CUDAARCHS names another.
cmake_minimum_required(VERSION 3.24)
if(NOT DEFINED ENV{CUDAARCHS} AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES native)
endif()
project(vma_cub LANGUAGES CUDA)

add_executable(vma-cub main.cu)
target_compile_features(vma-cub PRIVATE cuda_std_17)

# `vma bench` looks here.
set_target_properties(vma-cub PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/../../out/bench$<0:>")
