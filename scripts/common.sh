# shellcheck shell=bash
# What the scripts share. Each sources this first, and then runs in the top folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build=$(realpath -m "${PCOLLECT_BUILD:-build}")
unpacked=${XDG_CACHE_HOME:-$HOME/.cache}/pcollect/services
export PATH=$PATH:$unpacked/usr/bin

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "This needs root, and there is no sudo: $*" >&2
        return 1
    fi
}

# configure [CMAKE OPTION...]
configure() {
    CMAKE_GENERATOR=Ninja cmake -S . -B "$build" --log-level=WARNING "$@" >/dev/null
}
