# vma-ceiling: what the OpenCL driver can do with no library in the way. Builds alone
# (`npm run build:ceiling`) or as a subdirectory of the project's build.
cmake_minimum_required(VERSION 3.18)
project(vma_ceiling LANGUAGES CXX)

find_package(OpenCL REQUIRED)

add_executable(vma-ceiling main.cpp opencl.cpp measure.cpp batches.cpp)
target_compile_features(vma-ceiling PRIVATE cxx_std_20)
target_compile_definitions(vma-ceiling PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(vma-ceiling PRIVATE OpenCL::OpenCL)
if(NOT MSVC)
  target_compile_options(vma-ceiling PRIVATE -Wall -Wextra)
endif()

# `vma bench` looks here. The empty generator expression keeps multi-configuration generators
# from adding a subfolder.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set_target_properties(vma-ceiling PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/../../out/bench$<0:>")
endif()
