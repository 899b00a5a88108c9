# Installs what building and testing need. Sourced by tools/dev, which sets
# $root, $build and $TIRX_CACHE.

# Each need is a Debian package and, if it has one, a command to look for on
# other systems.
build_needs=(
  cmake:cmake ninja-build:ninja ccache:ccache git:git python3-venv:python3
  python3-dev: clang-22:clang++-22 lld-22:ld.lld-22 g++:g++ llvm-22-dev: libmlir-22-dev:
  mlir-22-tools: libzstd-dev: zlib1g-dev: libcli11-dev: nlohmann-json3-dev:
  libdlpack-dev: catch2: ca-certificates:
)
test_needs=(llvm-22-tools:)
lint_needs=(clang-format-22:clang-format-22 clang-tidy-22:clang-tidy-22)

# ptxas 13.0 writes cubins that drivers from 580 on can load. The tools that
# only read cubins are pinned to the oldest release that PyPI offers.
declare -A cuda_packages=(
  [ptxas]=nvidia-cuda-nvcc==13.0.88
  [nvdisasm]=nvidia-cuda-nvdisasm==13.2.51
  [cuobjdump]=nvidia-cuda-cuobjdump==13.2.51
  [cuda.h]=nvidia-cuda-runtime==13.0.96
)

say() { echo "tools/dev: $*" >&2; }

lacking() {
  say "$@"
  exit 3
}

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
  local need missing=()
  if ! is_debian_12; then
    for need; do
      [[ -z ${need#*:} ]] || command -v "${need#*:}" >/dev/null || missing+=("${need#*:}")
    done
    ((${#missing[@]} == 0)) || lacking "cannot find ${missing[*]}.
Packages are installed only on Debian 12. Install your system's equivalents of:
  ${*%%:*}"
    return
  fi
  for need in "${@%%:*}"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$need" 2>/dev/null) == installed ]] ||
      missing+=("$need")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || command -v sudo >/dev/null ||
    lacking "there is no sudo; as root, run: apt-get install ${missing[*]}"
  say "installing with apt-get: ${missing[*]}"
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends "${missing[@]}"
}

# Puts the shared Python environment first on PATH, and brings it up to date.
need_python() {
  local venv=$TIRX_CACHE/venv requirements=$root/tools/devkit/requirements.txt
  (
    flock 9
    if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
      python3 -m venv --clear "$venv"
    fi
    if ! cmp -s "$requirements" "$venv/requirements.txt"; then
      say "installing in $venv:" $(grep -v '^#' "$requirements")
      "$venv/bin/python" -m pip install -q --disable-pip-version-check -r "$requirements"
      cp "$requirements" "$venv/requirements.txt"
    fi
  ) 9>"$TIRX_CACHE/lock"
  PATH=$venv/bin:$PATH
}

# Links a file of one of NVIDIA's PyPI packages, such as bin/ptxas, into the
# same place under build/.
link_cuda_file() {
  local name=${1#*/}
  local package=${cuda_packages[$name]}
  local folder=$TIRX_CACHE/${package/==/-}
  need_python
  (
    flock 9
    if [[ ! -d $folder ]]; then
      say "found no $name; installing $package in $folder"
      python -m pip install -q --disable-pip-version-check --no-deps --upgrade \
        --target "$folder.partial" "$package"
      mv "$folder.partial" "$folder"
    fi
  ) 9>"$TIRX_CACHE/lock"
  mkdir -p "$build/${1%/*}"
  ln -sf "$folder/nvidia/cu13/$1" "$build/$1"
}

# These two do nothing if tirxc and the tests would find a toolkit's.
need_cuda_tool() {
  PATH=$build/bin:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:/usr/local/cuda/bin \
    command -v "$1" >/dev/null || link_cuda_file "bin/$1"
}

need_cuda_header() {
  [[ -f ${CUDA_HOME:-/usr/local/cuda}/include/cuda.h || -f $build/include/cuda.h ]] ||
    link_cuda_file include/cuda.h
}
