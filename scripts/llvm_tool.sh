#!/usr/bin/env bash
# Runs the newest installed version of an LLVM tool: llvm_tool.sh clang-tidy ARGUMENTS...
set -euo pipefail
exec "$(command -v "$1-22" "$1-19" "$1" | head -n 1)" "${@:2}"
