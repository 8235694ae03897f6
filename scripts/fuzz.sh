#!/usr/bin/env bash
# Fuzzes the parsers under libFuzzer, AddressSanitizer and UBSan, one at a time. Run it as ./dev fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."

seeds=tests/fuzz/corpus
build="build-fuzz"
mapfile -t all < <(find "$seeds" -mindepth 1 -maxdepth 1 -type d -printf '%f\n' | sort)

usage() {
  echo "usage: ./dev fuzz [SECONDS] [TARGET...]"
  echo "Each target runs for 120 seconds unless told. Targets: ${all[*]}"
}

seconds=120
if [[ ${1-} =~ ^[1-9][0-9]*$ ]]; then
  seconds=$1
  shift
fi
for target in "$@"; do
  if [[ $target == --help ]]; then usage && exit 0; fi
  if [[ " ${all[*]} " != *" $target "* ]]; then usage >&2 && exit 2; fi
done

cmake --preset default -B "$build" --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS_RELEASE="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS" -DSLICEPACK_WERROR=OFF \
  -DSLICEPACK_SANITIZE=fuzzer-no-link,address,undefined >/dev/null
cmake --build "$build" --target fuzzer

failed=0
for target in "${@:-${all[@]}}"; do
  # What the fuzzer learns stays in the build folder, for the next run.
  mkdir -p "$build/corpus/$target" "$build/found"
  log=$build/$target.log
  if FUZZ_TARGET=$target UBSAN_OPTIONS=print_stacktrace=1 "$build/tests/fuzz/fuzzer" \
    -max_total_time="$seconds" -max_len=4096 -timeout=10 -artifact_prefix="$build/found/$target-" \
    "$build/corpus/$target" "$seeds/$target" >"$log" 2>&1; then
    echo "$target: $(tail -n 1 "$log")"
  else
    failed=1
    tail -n 40 "$log" >&2
    echo "$target: failed. Once it is fixed, keep the input from $build/found in $seeds/$target." >&2
  fi
done
exit "$failed"
