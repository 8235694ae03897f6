#!/usr/bin/env bash
# Makes a container image of build/slicepack, with no Docker daemon, base image or network.
# Usage: image.sh [OUTPUT_FOLDER], by default dist/. `crane push` and `docker load` take the result.
set -euo pipefail
umask 022

root=$(cd "$(dirname "$0")/.." && pwd)
output=${1:-$root/dist}
work=$(mktemp -d)
registry_pid=
trap '[[ -z $registry_pid ]] || kill "$registry_pid" || true; rm -rf "$work"' EXIT

case $(uname -m) in
  x86_64) platform=linux/amd64 ;;
  aarch64) platform=linux/arm64 ;;
  *) echo "no image platform is known for $(uname -m)" >&2 && exit 1 ;;
esac

files=$work/files
program=$files/usr/local/bin/slicepack
python "$root/scripts/package_tree.py" "$files/usr/local"
rm -r "$files/usr/local/share/slicepack"
find "$files/usr/local/share/doc/slicepack" -mindepth 1 -maxdepth 1 \
  ! -name LICENSE ! -name third-party -exec rm -r {} +
version=$("$program" --version)
version=${version#* }
# A path relative to the program would need /proc, which not every sandbox mounts.
patchelf --force-rpath --set-rpath /usr/local/lib/slicepack "$program"

# The C library is the one that the program was linked against, not this machine's.
glibc=$(g++ -print-sysroot)/lib64
loader=$(patchelf --print-interpreter "$program")
install -D "$glibc/${loader##*/}" "$files$loader"
find "$files/usr/local" -type f \( -name slicepack -o -name '*.so*' \) -print0 |
  xargs -0 -n1 patchelf --print-needed | sort -u | while read -r library; do
  [[ -e $files/usr/local/lib/slicepack/$library || $library == "${loader##*/}" ]] && continue
  install -D --strip "$glibc/$library" "$files/lib64/$library"
done
echo "glibc: LGPL-2.1-or-later" >>"$files/usr/local/share/doc/slicepack/third-party/README"

mkdir "$files/etc"
echo "nonroot:x:65532:65532::/:/sbin/nologin" >"$files/etc/passwd"
echo "nonroot:x:65532:" >"$files/etc/group"

# Fixed times and owners, so that the same program gives the same digest.
tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=a+rX,go-w,a-s \
  --directory "$files" --file "$work/layer.tar" .

# crane sets an image's user and entry point only in a registry, so run one on loopback.
port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
registry=127.0.0.1:$port
export DOCKER_CONFIG=$work
crane registry serve --address "$registry" 2>"$work/log" &
registry_pid=$!
for _ in {1..300}; do
  (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null && break
  sleep 0.1
done

mkdir -p "$output"
image=$output/slicepack-$version-image.tar
{
  crane append --oci-empty-base --new_layer "$work/layer.tar" --new_tag "$registry/files" &&
    crane mutate "$registry/files" --tag "slicepack:$version" --output "$image" \
      --set-platform "$platform" --user 65532:65532 --env PATH=/usr/local/bin \
      --entrypoint /usr/local/bin/slicepack --cmd serve \
      --label org.opencontainers.image.title=slicepack \
      --label "org.opencontainers.image.version=$version" \
      --label org.opencontainers.image.licenses=Apache-2.0
} >>"$work/log" 2>&1 || { cat "$work/log" >&2 && exit 1; }
echo "$image"
