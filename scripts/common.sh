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

debian_codename() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# unpack_from_suite SUITE FOLDER PACKAGE...
# Fills FOLDER with packages of another of Debian's suites. It has package lists of its own, so the
# system's stay as they are.
unpack_from_suite() (
    local suite=$1 folder=$2 mirror package
    shift 2
    # shellcheck disable=SC2016 # the format is apt's
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Label: Debian" \
        "Codename: $(debian_codename)" | sed -n 1p)
    if [[ -z $mirror ]]; then
        echo "This system's package sources have no Debian mirror." >&2
        exit 1
    fi
    rm -rf "$folder"
    mkdir -p "$folder"/apt/{lists,archives}/partial
    cd "$folder/apt"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
        >sources.list
    local apt=(apt-get -qq "-oDir::Etc::SourceList=$PWD/sources.list" -oDir::Etc::SourceParts=-
        "-oDir::State::Lists=$PWD/lists" -oDir::State::status=/dev/null "-oDir::Cache=$PWD"
        -oAcquire::Languages=none "-oAPT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" download "$@"
    for package in ./*.deb; do
        dpkg-deb -x "$package" "$folder"
    done
    cd "$folder"
    rm -r apt
)
