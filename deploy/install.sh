#!/bin/sh
# Installs Bardo from a release: install.sh URL-OR-FOLDER [PREFIX]
# It checks the archive against BARDO_SHA256 if that is set, and otherwise against the checksum beside it.
set -eu

fail() {
    echo "error: $1" >&2
    exit 1
}

case ${1:--} in
-*) fail "name where the release's files are: install.sh URL-OR-FOLDER [PREFIX]" ;;
esac
[ "$(uname)" = Linux ] || fail "releases are for Linux; elsewhere, build it with cargo"
prefix=${2:-$HOME/.local}
archive=bardo-$(uname -m)-linux.tar.gz
from=${1%"$archive"}
from=${from:-.}
from=${from%/}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fetch() {
    case $from in
    https://*) curl --proto '=https' --tlsv1.2 --silent --show-error --fail --location --output "$work/$1" "$from/$1" ;;
    *://*) fail "a release is fetched only by https" ;;
    *) cp "$from/$1" "$work/$1" 2>/dev/null ;;
    esac || fail "there is no $1 at $from"
}

fetch "$archive"
[ -n "${BARDO_SHA256-}" ] || fetch "$archive.sha256"
wanted=${BARDO_SHA256:-$(cut -d ' ' -f 1 "$work/$archive.sha256")}
found=$(sha256sum "$work/$archive" | cut -d ' ' -f 1)
[ "$found" = "$wanted" ] || fail "$archive has the checksum $found, and not $wanted, so nothing was installed"

mkdir -p "$prefix"
# Each file is replaced and not overwritten, so a Golem that is running carries on.
tar -xzf "$work/$archive" -C "$prefix" --strip-components 1 --no-same-owner
echo "Installed $("$prefix/bin/bardo" --version) in $prefix/bin. Try: bardo demo"
case :$PATH: in
*":$prefix/bin:"*) ;;
*) echo "Add that folder to your PATH first." ;;
esac
