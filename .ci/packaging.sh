# shellcheck shell=bash
# What .ci/steps/package and .ci/release-check share. Source it from the repository's root.

version=$(cargo pkgid --package worldcell | sed 's/.*[@#]//')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# These builds only show that the packages are complete, so they share one unoptimized folder.
export CARGO_TARGET_DIR CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_OPT_LEVEL=0
CARGO_TARGET_DIR=$(realpath --canonicalize-missing "${PACKAGING_DIR:-${CARGO_TARGET_DIR:-target}/packaging}")

# use_conda_package SPEC: puts a program from conda-forge first on the PATH.
use_conda_package() {
    local prefix=$CARGO_TARGET_DIR/tools/$1
    [ -d "$prefix/bin" ] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$1"
    PATH=$prefix/bin:$PATH
}

# Unpacks the published crates into $scratch/packages, where everything under $scratch finds them
# in place of the registry's.
unpack_packages() {
    local archive name
    mkdir -p "$scratch/.cargo"
    echo "[patch.crates-io]" >"$scratch/.cargo/config.toml"
    for archive in "$CARGO_TARGET_DIR"/package/*-"$version".crate; do
        name=$(basename "$archive" "-$version.crate")
        [ "$name" != worldcell-manual ] || continue
        mkdir -p "$scratch/packages/$name"
        # Archives have fixed dates, and cargo must not take new sources for ones it has built.
        tar --extract --touch --strip-components 1 --file "$archive" --directory "$scratch/packages/$name"
        case $name in
        worldcell-c | worldcell-cli) ;;
        *) echo "$name.path = \"packages/$name\"" >>"$scratch/.cargo/config.toml" ;;
        esac
    done
}

# use_package NAME: enters an unpacked crate, and points its lock file at the others.
use_package() {
    cd "$scratch/packages/$1" || return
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
