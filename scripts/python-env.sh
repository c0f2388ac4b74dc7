#!/usr/bin/env bash
# Usage: python-env.sh NAME [EXTRA]
# Makes build/env/NAME hold requirements/NAME.txt. It is made anew when that file changes.
# requirements/EXTRA.txt is then added to it, so that a large environment need not be made twice.
set -euo pipefail
cd "$(dirname "$0")/.."

name=$1
extra=${2-}
pins=requirements/$name.txt
env=$PWD/build/env/$name

pinned() { sed -n "s/^$1==//p" "$pins"; }

# PyPI's PyTorch for Linux brings gigabytes of CUDA with it; conda-forge has a build without.
create_with_cpu_torch() {
    [[ $(pinned torch) ]] && command -v micromamba >/dev/null || return 1
    local detectron2
    detectron2=$(pinned detectron2)
    micromamba create --yes --quiet --prefix "$env" --channel conda-forge python=3.12 pip \
        "pytorch-cpu=$(pinned torch)" "torchvision=$(pinned torchvision)=cpu*" \
        ${detectron2:+"detectron2=$detectron2=cpu*"}
}

create() {
    echo "Making the Python environment build/env/$name from $pins"
    rm -rf "$env"
    if ! create_with_cpu_torch; then
        rm -rf "$env"
        if [[ $(pinned detectron2) ]]; then
            echo "detectron2 could not be installed: it comes from conda-forge, by micromamba" >&2
            exit 1
        fi
        python=$(scripts/find-python.sh)
        "$python" -m venv "$env"
    fi
}

# install PINS RECORD. The record is written last, so that an interrupted install is not taken for
# a finished one. A line "# No dependencies" in PINS has just the packages that it lists installed.
install() {
    local options=()
    if grep -q '^# No dependencies' "$1"; then options=(--no-deps); fi
    if grep -q '^[^#]' "$1"; then
        PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1 \
            "$env/bin/python" -m pip install --quiet "${options[@]}" \
            --requirement "$1" --constraint "$pins"
    fi
    cp "$1" "$2"
}

if ! cmp -s "$pins" "$env/installed.txt" || [[ ! -x $env/bin/python ]]; then
    create
    install "$pins" "$env/installed.txt"
fi
if [[ $extra ]] && ! cmp -s "requirements/$extra.txt" "$env/installed-$extra.txt"; then
    echo "Adding requirements/$extra.txt to build/env/$name"
    install "requirements/$extra.txt" "$env/installed-$extra.txt"
fi
