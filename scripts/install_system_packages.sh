#!/usr/bin/env bash
# Installs those of the named Debian or Ubuntu packages that are missing.
# "a|b" takes the first of the two that the distribution has; "a:arm64" is another processor's.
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
if [ "$(id -u)" != 0 ]; then
  if ! command -v sudo >/dev/null; then
    echo "Some system packages are missing, and installing them takes root or sudo." >&2
    echo "Have root run this, then try again:" >&2
    echo "  $(printf %q "$(realpath "$0")") ${missing[*]@Q}" >&2
    exit 1
  fi
  as_root=(sudo "${as_root[@]}")
fi

echo "==> Installing system packages: ${missing[*]}"
for architecture in $(printf '%s\n' "${missing[@]}" | sed -n 's/.*://p' | sort -u); do
  echo "==> Adding the architecture $architecture to dpkg"
  "${as_root[@]}" dpkg --add-architecture "$architecture"
done
"${as_root[@]}" apt-get update -qq

packages=()
for choices in "${missing[@]}"; do
  for package in ${choices//|/ }; do
    apt-cache show "$package" >/dev/null 2>&1 && break
  done
  packages+=("$package")
done
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
