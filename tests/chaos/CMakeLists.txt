# The seeded simulation. Unlike other test code it is optimised: it runs a thousand clusters.
file(GLOB model CONFIGURE_DEPENDS *.cc)
list(FILTER model EXCLUDE REGEX "/main\\.cc$|_test\\.cc$")
add_library(chaos_model STATIC ${model})
slicepack_compile_by_folder(chaos_model)
target_link_libraries(chaos_model PUBLIC engine test_support)

add_executable(chaos main.cc)
target_link_libraries(chaos PRIVATE chaos_model)
add_test(NAME chaos COMMAND chaos --count 1000)

add_executable(chaos_test checker_test.cc lag_test.cc regressions_test.cc)
slicepack_compile_by_folder(chaos_test)
target_compile_options(chaos_test PRIVATE -O0)
target_link_libraries(chaos_test PRIVATE chaos_model test_rig GTest::gmock_main)
add_test(NAME chaos_test COMMAND chaos_test --gtest_brief=1)
