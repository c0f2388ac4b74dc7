#!/usr/bin/env bash
# Usage: system-packages.sh GROUP...
# Installs what the groups need and this machine lacks. Without apt, it lists that instead.
set -euo pipefail

missing=()

# need PACKAGE CHECK...: notes the Debian package unless the check passes. Checking for the thing
# itself, not the package, accepts one that was installed another way.
need() {
    "${@:2}" >/dev/null 2>&1 || [[ " ${missing[*]} " == *" $1 "* ]] || missing+=("$1")
}

has() { command -v "$1"; }
has_library() { pkg-config --exists "$1"; }
has_font() { find /usr/share/fonts -name "$1.ttf" | grep .; }
can_install() { has apt-get && { ((EUID == 0)) || has sudo; }; }
on_jammy() { grep -qs '^UBUNTU_CODENAME=jammy' /etc/os-release; }
has_header() { echo "#include <$2>" | "$1" -E -; }

group_build() {
    need gcc has "${CC:-cc}"
    need libc6-dev has_header "${CC:-cc}" stdio.h
    need cmake has cmake
    need ninja-build has ninja
    need pkg-config has pkg-config
    need libjpeg-dev has_library libjpeg
    need libpng-dev has_library libpng
    need libwebp-dev has_library libwebpdemux
    need libcairo2-dev has_library cairo
    need libjansson-dev has_library jansson
    need liblzf-dev has_library liblzf
    # The rest builds without these, so they are asked for only where they can be installed.
    if can_install >/dev/null; then
        group_video
        group_graphviz
    fi
}

group_video() {
    need libavformat-dev has_library libavformat
    need libavdevice-dev has_library libavdevice
    need libswscale-dev has_library libswscale
}

group_graphviz() {
    need libgraphviz-dev has_library libgvc
    need fonts-dejavu-core has_font DejaVuSans-Bold
}

group_tensorrt() {
    need g++ has "${CXX:-c++}"
    need cmake has cmake
    need ninja-build has ninja
}

group_python() {
    local package=python3-venv
    # Ubuntu 22.04's own Python is too old for the pinned oracles.
    if on_jammy; then package=python3.11-venv; fi
    need "$package" "$(dirname "$0")/find-python.sh"
}

group_test() {
    need libcmocka-dev has_library cmocka
    need ffmpeg has ffprobe
    need libc-bin has localedef
    group_video
    group_graphviz
}

group_install() {
    need g++ has "${CXX:-c++}"
    need git has git
}

has_browser() { has chromium || has chromium-browser || has google-chrome; }

group_browser() {
    need chromium has_browser
}

can_load() { PATH=$PATH:/sbin ldconfig -p | grep -F "$1"; }

# Open3D's wheel links these, even where nothing is displayed.
group_open3d() {
    need libegl1 can_load libEGL.so.1
    need libgl1 can_load libGL.so.1
    need libidn2-0 can_load libidn2.so.0
    need libusb-1.0-0 can_load libusb-1.0.so.0
}

group_aarch64() {
    need gcc-aarch64-linux-gnu has aarch64-linux-gnu-gcc
    need libc6-dev-arm64-cross has_header aarch64-linux-gnu-gcc stdio.h
    need qemu-user has qemu-aarch64
}

can_link_fuzzer() {
    echo 'int LLVMFuzzerTestOneInput;' | clang -fsanitize=fuzzer,address -x c - -o /dev/null
}

group_fuzz() {
    need clang has clang
    need llvm has llvm-symbolizer
    # On Ubuntu 22.04 the runtimes come with Clang itself, and this package does not exist.
    on_jammy || need libclang-rt-dev can_link_fuzzer
}

group_lint() {
    need clang has clang
    need clang-format has clang-format
    need clang-tidy has clang-tidy
}

for group in "$@"; do
    "group_$group"
done
((${#missing[@]})) || exit 0

if ! has apt-get >/dev/null; then
    echo "Please install these (the names are Debian's), then run this again:" >&2
    printf '    %s\n' "${missing[@]}" >&2
    exit 1
fi

as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
    if ! has sudo >/dev/null; then
        echo "Packages are missing, and so is sudo. As root, run:" >&2
        echo "    apt-get update && apt-get install ${missing[*]}" >&2
        exit 1
    fi
    as_root=(sudo "${as_root[@]}")
fi
echo "Installing system packages: ${missing[*]}"
# One unreachable third-party source fails the update, and need not stop the install.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}"
