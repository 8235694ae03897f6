# Benchmarks of the engine alone. `./dev bench` runs both programs.
add_library(bench_support STATIC objects.cc stage.cc)
target_include_directories(bench_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(bench_support PUBLIC engine)

add_library(bench_replay STATIC replay.cc hardware.cc trace.cc history.cc entitlement.cc)
target_link_libraries(bench_replay PUBLIC bench_support)

add_executable(replay_bench replay_bench.cc replay_report.cc hardware_report.cc)
target_link_libraries(replay_bench PRIVATE bench_replay Threads::Threads)

add_executable(engine_bench engine_bench.cc busy_fleet.cc)
target_link_libraries(engine_bench PRIVATE bench_support)

add_executable(replay_test replay_test.cc)
target_compile_options(replay_test PRIVATE -O0)
target_link_libraries(replay_test PRIVATE bench_replay GTest::gmock_main)
add_test(NAME replay COMMAND replay_test --gtest_brief=1)

foreach(target bench_support bench_replay replay_bench engine_bench)
  slicepack_compile_by_folder(${target})
endforeach()
