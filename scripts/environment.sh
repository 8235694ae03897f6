# shellcheck shell=bash
# Installs the conda environment of environment.yml and puts it on PATH. ./dev sources this file.

readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/slicepack
readonly MICROMAMBA_RELEASE=https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  printf '%s\n' "$output" >&2
  return 1
}

# download URL FILE
download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 3 --output "$2" "$1"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$2" "$1"
  else
    die "downloading micromamba needs curl or wget; or install micromamba, mamba or conda yourself"
  fi || die "could not download $1"
}

# Leaves $CACHE/bin/micromamba in place only if it matches its makers' checksum.
download_micromamba() (
  case $(uname -m) in
    x86_64) asset=micromamba-linux-64 ;;
    aarch64) asset=micromamba-linux-aarch64 ;;
    *) die "no micromamba is known for $(uname -m): install micromamba, mamba or conda yourself" ;;
  esac
  url=${SLICEPACK_MICROMAMBA_RELEASE:-$MICROMAMBA_RELEASE}/$asset
  say "Downloading $url"
  mkdir -p "$CACHE/bin"
  work=$(mktemp -d "$CACHE/download.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  download "$url" "$work/program"
  download "$url.sha256" "$work/checksum"
  published=$(head -c 64 "$work/checksum")
  actual=$(sha256sum <"$work/program" | head -c 64)
  [[ $actual == "$published" ]] || die "$url has the checksum $actual, not the published one"
  chmod +x "$work/program"
  mv "$work/program" "$CACHE/bin/micromamba"
)

# Sets $installer.
find_installer() {
  local name
  for name in micromamba mamba conda; do
    installer=$(type -P "$name") && return
  done
  installer=$CACHE/bin/micromamba
  [[ -x $installer ]] || download_micromamba
  export MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$CACHE/mamba}
}

# install_packages PREFIX FILE. Does nothing if PREFIX was last made from a file of that content.
install_packages() (
  prefix=$1 file=$2
  stamp=$prefix/conda-meta/slicepack-stamp
  wanted=$(sha256sum <"$file")
  is_current() { [[ -f $stamp && $(<"$stamp") == "$wanted" ]]; }
  if is_current; then return; fi

  mkdir -p "$CACHE"
  exec 9>"$CACHE/install.lock"
  flock 9
  if is_current; then return; fi # Another ./dev has just done it.

  find_installer
  if [[ ${installer##*/} == micromamba ]]; then
    create=(create) update=(install)
  else
    create=(env create) update=(env update)
  fi
  if [[ -d $prefix/conda-meta ]]; then verb=("${update[@]}"); else verb=("${create[@]}"); fi
  say "Installing tools from conda-forge into $prefix (once; it can take some minutes)"
  # An installer lists every package, which is worth seeing only beside its progress bars.
  if [[ -t 2 ]]; then run=(); else run=(quietly); fi
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "${run[@]}" "$installer" "${verb[@]}" --prefix "$prefix" --file "$file" >&2 9>&- ||
    die "${installer##*/} could not install $file"
  echo "$wanted" >"$stamp"
)

use_environment() {
  [[ $(uname -s) == Linux ]] || die "slicepack and the Kubernetes servers need Linux"
  SLICEPACK_ENV=$(realpath --canonicalize-missing --no-symlinks "${SLICEPACK_ENV:-.env}")
  install_packages "$SLICEPACK_ENV" environment.yml
  export SLICEPACK_ENV PATH=$SLICEPACK_ENV/bin:$PATH CMAKE_PREFIX_PATH=$SLICEPACK_ENV
  # The user's own Python packages must not shadow the environment's.
  export PYTHONNOUSERSITE=1
  unset PYTHONHOME PYTHONPATH
}

# use_kubernetes VERSION: has the end-to-end tests run that version's servers and kubectl.
use_kubernetes() {
  local prefix=$CACHE/kubernetes-$1
  mkdir -p "$CACHE"
  printf '%s\n' "channels: [conda-forge, nodefaults]" \
    "dependencies: [kubernetes-server=$1, kubernetes-client=$1]" >"$prefix.yml"
  install_packages "$prefix" "$prefix.yml"
  export SLICEPACK_KUBE_BIN=$prefix/bin
}
