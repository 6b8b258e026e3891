#!/usr/bin/env bash
# Prints the licences and notices of everything that is linked into gnssd.
set -euo pipefail
shopt -s nullglob nocaseglob
cd "$(dirname "$0")/.."

# notice TITLE FOLDER. Eclipse projects keep their licences' text in edl-* and epl-*.
notice() {
	local files=("$2"/{licen[cs]e,copying,notice,patents,e[dp]l-}*)
	if ((${#files[@]} == 0)); then
		echo "$1 has no licence file in $2" >&2
		exit 1
	fi
	for file in "${files[@]}"; do
		printf '\n\n==== %s: %s ====\n\n' "$1" "${file##*/}"
		cat "$file"
	done
}

echo "gnssd contains the software below. Each part's source is published under the module path and version given."
# Some distributions move Go's licence out of GOROOT; golang.org/x/sys has the same one.
notice "Go $(go env GOVERSION)" "$(go list -m -f '{{.Dir}}' golang.org/x/sys)"
GOOS=linux go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/gnssd |
	sort -u | while read -r path version folder; do
	notice "$path $version" "$folder"
done
