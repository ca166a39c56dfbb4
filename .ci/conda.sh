# shellcheck shell=bash
# Programs from conda-forge, kept beside cargo's builds.

# use_conda_package SPEC [SPEC or FLAG...]: installs into $conda_prefix, and puts that first on the PATH.
use_conda_package() {
    conda_prefix=$(realpath --canonicalize-missing "${CONDA_TOOLS:-${CARGO_TARGET_DIR:-target}/tools}/${1//=/-}")
    [ -d "$conda_prefix/conda-meta" ] ||
        micromamba create --quiet --yes --prefix "$conda_prefix" --channel conda-forge "$@"
    PATH=$conda_prefix/bin:$PATH
}
