# Sourced by each step: strict mode, the project's root as the directory, the tools on the PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

project=$PWD
shared=$(realpath -m "${KWEAVE_SHARED:-../shared}")
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
tools=${KWEAVE_TOOLS:-/opt/kweave-tools}
export KWEAVE_BIN=${KWEAVE_BIN:-$target/release}
# Debian keeps PostgreSQL's server programs off the PATH.
postgres_bin() { printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1; }
export PATH=$tools/bin:$(postgres_bin):$PATH

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "$0: $*" >&2
    exit 1
}

# expect TEXT PATH: the file, or a file in the directory, holds the text.
expect() {
    grep -rqF -- "$1" "$2" || fail "'$1' is not in $2"
}
