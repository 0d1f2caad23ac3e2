#!/usr/bin/env bash
# Installs those of the named Debian or Ubuntu packages that are missing.
# "a|b" takes the first of the two that the distribution has.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu; expecting equivalents of: $*"
  exit 0
fi

missing=()
for choices in "$@"; do
  # shellcheck disable=SC2086
  status=$(dpkg-query -W -f '${db:Status-Status}\n' ${choices//|/ } 2>/dev/null || true)
  grep -qx installed <<<"$status" || missing+=("$choices")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
echo "==> Installing system packages: ${missing[*]}"
"${as_root[@]}" apt-get update -qq

packages=()
for choices in "${missing[@]}"; do
  for package in ${choices//|/ }; do
    apt-cache show "$package" >/dev/null 2>&1 && break
  done
  packages+=("$package")
done
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
