# shellcheck shell=bash
# What .ci/steps/package and .ci/release-check share. Source it from the repository's root.

version=$(cargo pkgid --package worldcell | sed 's/.*[@#]//')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# These builds only show that the packages are complete, so they share one unoptimized folder.
export CARGO_TARGET_DIR CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_OPT_LEVEL=0
CARGO_TARGET_DIR=$(realpath --canonicalize-missing "${PACKAGING_DIR:-${CARGO_TARGET_DIR:-target}/packaging}")

# shellcheck source=.ci/conda.sh
source .ci/conda.sh

# Unpacks each crate that `cargo package` made into $scratch/packages/NAME.
unpack_packages() {
    local archive folder
    for archive in "$CARGO_TARGET_DIR"/package/*-"$version".crate; do
        folder=$scratch/packages/$(basename "$archive" "-$version.crate")
        mkdir -p "$folder"
        # Archives have fixed dates, and cargo must not take new sources for ones it has built.
        tar --extract --touch --strip-components 1 --file "$archive" --directory "$folder"
    done
}

# depend_on_packages NAME...: the crate in this folder gets these in place of the registry's.
depend_on_packages() {
    local name
    mkdir -p .cargo
    for name in "$@"; do
        echo "patch.crates-io.$name.path = \"$scratch/packages/$name\""
    done >.cargo/config.toml
}

# use_package NAME: enters an unpacked crate, and points its lock file at the others.
use_package() {
    local siblings
    cd "$scratch/packages/$1" || return
    mapfile -t siblings < <(sed -n 's/^name = "\(worldcell.*\)"/\1/p' Cargo.lock | grep -vx "$1")
    depend_on_packages "${siblings[@]}"
    cargo update --quiet --workspace
}

# try_command ROOT: runs the command that was installed under ROOT, in an empty folder.
try_command() (
    cd "$(mktemp -d -p "$scratch")" || return
    PATH=$1/bin
    worldcell --version
    worldcell simulate --entities 1000 --ticks 5
    printf 'time,id,x,y\n0,a,0,0\n0,b,1,1\n1,a,2,0\n1,b,1,3\n' >trace.csv
    worldcell replay trace.csv
)
