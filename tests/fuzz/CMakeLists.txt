# The same targets make a libFuzzer program (see scripts/fuzz.sh), and in any other build a test
# that replays corpus/.
add_library(fuzz_targets OBJECT targets.cc)
target_link_libraries(fuzz_targets PUBLIC cli)

if(SLICEPACK_SANITIZE MATCHES "fuzzer")
  add_executable(fuzzer fuzzer.cc)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
else()
  add_executable(fuzz_test replay_test.cc)
  target_compile_options(fuzz_targets PRIVATE -O0)
  target_compile_options(fuzz_test PRIVATE -O0)
  target_link_libraries(fuzz_test PRIVATE fuzz_targets GTest::gmock_main)
  add_test(NAME fuzz COMMAND fuzz_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # So that the linters see it.
  add_library(fuzzer OBJECT fuzzer.cc)
endif()
