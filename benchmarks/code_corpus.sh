#!/usr/bin/env bash
# Gathers the Python, Go and Rust source that code_questions.jsonl is about, on Debian 12: code_corpus.sh FOLDER
set -euo pipefail
mkdir -p "$1" && cd "$1"
work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT

python -m uv pip install --quiet --no-deps --target "$work" ethereum-execution==2.20.0
(cd "$work" && apt-get download -qq golang-1.19-src librust-{globset,semver,walkdir}-dev && for deb in *.deb; do dpkg -x "$deb" .; done)

mkdir -p python/ethereum/forks go/encoding rust
cp -r "$work"/ethereum/{__init__.py,exceptions.py,crypto,utils} python/ethereum
cp -r "$work"/ethereum/forks/cancun python/ethereum/forks
cp "$work"/usr/share/go-1.19/src/go.mod go
cp -r "$work"/usr/share/go-1.19/src/encoding/{csv,json} go/encoding
cp -r "$work"/usr/share/cargo/registry/* rust
rm -rf rust/*/{tests,benches,compare,debian,src/tests} go/encoding/*/{*_test.go,testdata}
find . -type f \( -name '*.md' -o -name '*.txt' \) -delete
