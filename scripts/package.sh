#!/usr/bin/env bash
# Packs build/slicepack, its libraries, the chart and the docs into a tarball that runs wherever
# it is unpacked, on glibc 2.34 or later. Usage: package.sh [OUTPUT_FOLDER], by default dist/.
set -euo pipefail
umask 022

root=$(cd "$(dirname "$0")/.." && pwd)
output=${1:-$root/dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python "$root/scripts/package_tree.py" "$work/tree"
version=$("$work/tree/bin/slicepack" --version)
name=${version/ /-}-linux-$(uname -m)
mv "$work/tree" "$work/$name"

mkdir -p "$output"
tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner \
  --directory "$work" --file "$output/$name.tar.gz" "$name"
(cd "$output" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$output/$name.tar.gz"
