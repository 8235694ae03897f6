cmake_minimum_required(VERSION 4.0)
project(slicepack VERSION 0.3.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(SLICEPACK_TESTS "Build the tests and benchmarks" OFF)
option(SLICEPACK_WERROR "Treat warnings as errors" OFF)
set(SLICEPACK_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

# Designated initializers that leave members at their defaults are this project's style.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${SLICEPACK_WERROR}>:-Werror>
                    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(SLICEPACK_SANITIZE)
  add_compile_options(-fsanitize=${SLICEPACK_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SLICEPACK_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Iconv REQUIRED)
foreach(package CLI11 fmt nlohmann_json prometheus-cpp simdjson spdlog yaml-cpp zstd)
  find_package(${package} CONFIG REQUIRED)
endforeach()

# cpp-httplib's own CMake package also turns on compression libraries that we do not need.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
add_library(httplib INTERFACE)
target_include_directories(httplib SYSTEM INTERFACE ${HTTPLIB_INCLUDE_DIR})
# Without a threshold of 0, each write of over 1 KiB would first wait for "100 Continue".
target_compile_definitions(httplib INTERFACE CPPHTTPLIB_OPENSSL_SUPPORT
                                             CPPHTTPLIB_EXPECT_100_THRESHOLD=0
                                             CPPHTTPLIB_LISTEN_BACKLOG=4096)
target_link_libraries(httplib INTERFACE OpenSSL::SSL OpenSSL::Crypto Threads::Threads)

include(cmake/unity.cmake)

# One folder under src/ is one library. It may use only the layers that it names.
function(slicepack_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC ${ARGN})
  slicepack_compile_by_folder(${name})
endfunction()

slicepack_layer(model fmt::fmt)
slicepack_layer(document model yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json Iconv::Iconv)
slicepack_layer(selector model)
slicepack_layer(workload selector document)
slicepack_layer(placement workload)
slicepack_layer(engine placement)
slicepack_layer(kube engine httplib simdjson::simdjson nlohmann_json::nlohmann_json spdlog::spdlog
                zstd::libzstd_shared)
slicepack_layer(extender kube)
slicepack_layer(report extender prometheus-cpp::core)
slicepack_layer(simulate report)
slicepack_layer(cli simulate CLI11::CLI11)
target_compile_definitions(cli PUBLIC SLICEPACK_VERSION="${PROJECT_VERSION}")

# No pod waits for these layers, and -Os compiles in about half the time.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-O2")
  foreach(layer document report simulate cli)
    target_compile_options(${layer} PRIVATE -Os)
  endforeach()
endif()

# Each of these takes in a large library, which its neighbours should not pay for at every edit.
set_source_files_properties(src/extender/http_server.cc src/kube/access/connection.cc
                            src/kube/decoding/json.cc src/report/status_json.cc
                            src/document/json.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(slicepack src/cli/main.cc)
target_link_libraries(slicepack PRIVATE cli)

include(cmake/assets.cmake OPTIONAL)
include(cmake/install.cmake OPTIONAL)
if(SLICEPACK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
