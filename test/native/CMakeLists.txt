# The engine without Node, for the sanitizers.
add_executable(vma-native-tests
  build_log_test.cpp
  cgroup_test.cpp
  contention_test.cpp
  declarations_check.cpp
  discovery_test.cpp
  job_test.cpp
  page_index_test.cpp
  paged_array_test.cpp
  placement_test.cpp
  rigged_device.cpp
  snapshot_test.cpp
  spare_memory_test.cpp
  table_test.cpp)
target_link_libraries(vma-native-tests PRIVATE vma_engine GTest::gmock GTest::gtest_main)
target_compile_options(vma-native-tests PRIVATE -Wno-missing-field-initializers)
target_include_directories(vma-native-tests SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
