# Sourced by the other scripts, which then run in the repository's root.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

llvm=/usr/lib/llvm-22

# The flag that gives clang the standard library of the GCC on the path.
use_gcc() {
  echo "--gcc-install-dir=$(dirname "$(gcc -print-libgcc-file-name)")"
}

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the project's files that match the patterns, with or without git.
sources() {
  local pattern
  for pattern; do
    find . \( -name '.?*' -o -path ./build -o -path ./dist \) -prune \
      -o -type f -path "./$pattern" -printf '%P\n'
  done | LC_ALL=C sort
}
