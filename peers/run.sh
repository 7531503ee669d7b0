#!/bin/sh
# Builds and runs every comparison with the peers.
set -eu
cd "$(dirname "$0")"

compare() {
  peer=$1
  shift
  cargo run --release --manifest-path "$peer/Cargo.toml" -- "$@"
}

compare chalamet --records 2048 --runs 5
compare chalamet
compare chalamet --records 1048576 --only simple
compare fhe
