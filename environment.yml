# Everything that builds, tests and checks slicepack. ./dev installs it.
name: slicepack
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx=15
  - cmake>=4.0
  - ninja
  - ccache>=4.12
  - mold
  - patchelf
  # Product
  - cpp-httplib=0.43.2
  - openssl=3
  - nlohmann_json=3
  - yaml-cpp=0.8
  - prometheus-cpp=1.3
  - simdjson
  - spdlog
  - fmt
  - cli11
  - zstd
  - libiconv
  # Tests
  - gtest
  - benchmark
  - python=3.12
  - pytest
  - pyyaml
  - types-pyyaml
  # The real control plane and install tools
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - etcd
  - kubernetes-helm
  - prometheus
  - crane
  # Checks
  - clang-tools=22
  - clangxx=22
  - compiler-rt=22
  - ruff
  - mypy
  - shellcheck
