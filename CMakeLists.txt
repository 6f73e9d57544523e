# The addon through cmake-js (`npm run build:cmake`), the native tests and the ceiling benchmark.
# Users get binding.gyp, which needs no CMake. Both read native/sources.txt.
cmake_minimum_required(VERSION 3.18)
project(virtual_multi_array LANGUAGES CXX)

set(VMA_SANITIZE "" CACHE STRING "Sanitizers for everything, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT MSVC)
  add_compile_options(-Wall -Wextra)
endif()
if(VMA_SANITIZE)
  add_compile_options(-fsanitize=${VMA_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VMA_SANITIZE})
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS native/sources.txt)
file(STRINGS native/sources.txt engine_sources)
set(glue_sources ${engine_sources})
list(FILTER glue_sources INCLUDE REGEX "^native/addon/")
list(FILTER engine_sources EXCLUDE REGEX "^native/addon/")

function(embed_kernels stem constant)
  set(header ${CMAKE_CURRENT_BINARY_DIR}/${stem}_cl.h)
  add_custom_command(
    OUTPUT ${header}
    COMMAND node scripts/embed-kernel.js native/device/opencl/${stem}.cl ${header} ${constant}
    DEPENDS scripts/embed-kernel.js native/device/opencl/${stem}.cl
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(engine_sources ${engine_sources} ${header} PARENT_SCOPE)
endfunction()
embed_kernels(storage kStorageSource)
embed_kernels(waiting kWaitingSource)

find_package(Threads REQUIRED)
add_library(vma_engine STATIC ${engine_sources})
target_include_directories(vma_engine PUBLIC native PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vma_engine PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
# These take most of each file's time to compile.
target_precompile_headers(vma_engine PRIVATE
  <algorithm> <chrono> <condition_variable> <deque> <functional> <map> <memory> <mutex> <string>
  <thread> <unordered_map> <variant> <vector>)

if(CMAKE_JS_VERSION)
  add_library(vma SHARED ${glue_sources} native/addon/module.cpp ${CMAKE_JS_SRC})
  set_target_properties(vma PROPERTIES PREFIX "" SUFFIX ".node")
  target_include_directories(vma SYSTEM PRIVATE ${CMAKE_JS_INC})
  target_compile_definitions(vma PRIVATE NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
  target_link_libraries(vma PRIVATE vma_engine ${CMAKE_JS_LIB})
endif()

find_package(OpenCL)
find_package(GTest CONFIG QUIET)
if(OpenCL_FOUND)
  add_subdirectory(bench/ceiling EXCLUDE_FROM_ALL)
endif()
if(OpenCL_FOUND AND GTest_FOUND)
  add_subdirectory(test/native EXCLUDE_FROM_ALL)
endif()
