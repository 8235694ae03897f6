find_package(GTest CONFIG REQUIRED)

# Builders for test clusters, shared by the suites below.
add_library(test_support STATIC support/builders.cc)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC model GTest::gmock)
add_library(test_rig STATIC support/rig.cc)
target_link_libraries(test_rig PUBLIC engine test_support)

# tests/LAYER/*.cc becomes LAYER_test. Test code is not optimised, as it compiles far faster so.
foreach(layer model document selector workload placement engine kube extender report simulate cli)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(sources)
    add_executable(${layer}_test ${sources})
    slicepack_compile_by_folder(${layer}_test)
    target_compile_options(${layer}_test PRIVATE -O0)
    target_link_libraries(${layer}_test PRIVATE test_support ${layer} GTest::gmock_main
                                                nlohmann_json::nlohmann_json)
    add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endforeach()

target_link_libraries(engine_test PRIVATE test_rig)

foreach(folder chaos bench fuzz)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
