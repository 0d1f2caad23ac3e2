#!/usr/bin/env bash
# Fuzzes parsers with libFuzzer, ASan and UBSan: fuzz.sh SECONDS [PARSER...]
# `make test-fuzz` builds the program. Each folder in tests/fuzz/seeds names a parser.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
shift
[ $# -gt 0 ] || set -- $(ls tests/fuzz/seeds)

for parser in "$@"; do
  work=build/sanitize/fuzz/$parser
  mkdir -p "$work/corpus"
  FITLET_FUZZ=$parser build/sanitize/tests/fuzz/fitlet_fuzz -seed=1 -max_total_time="$seconds" \
    -print_funcs=0 -timeout=120 -malloc_limit_mb=512 -artifact_prefix="$work/" \
    "$work/corpus" "tests/fuzz/seeds/$parser/" 2>"$work/log" || { tail -n 60 "$work/log"; exit 1; }
  echo "$parser: $(tail -n 1 "$work/log")"
done
