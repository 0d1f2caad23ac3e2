#!/usr/bin/env bash
# Runs clang-tidy on source files: tidy.sh CLANG_TIDY BUILD_FOLDER FILE...
# Most of its time goes into headers, so it reads the build's units (cmake/quick_compile.cmake),
# and by itself only a file that is in none.
# Deprecated calls are left to g++: clang also reports those inside the headers of libstdc++ 12.
set -euo pipefail
tidy=$1
build=$2
shift 2

mapfile -t units < <(grep -oP '"file": "\K.*/units/[^"]*' "$build/compile_commands.json")
{
  for unit in "${units[@]}"; do echo "$unit"; done
  for file in "$@"; do
    grep -qF "#include \"$PWD/$file\"" "${units[@]}" /dev/null || echo "$file"
  done
} | xargs -d '\n' -n 1 -P "$(nproc)" "$tidy" --quiet -p "$build" \
  --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-unused-command-line-argument \
  --extra-arg=-Wno-deprecated-declarations
