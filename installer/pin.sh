#!/usr/bin/env bash
# Writes constraints.txt anew, and checks that each supported machine and Python has wheels of those versions.
# Pins stay unless you pass `--upgrade` or `--upgrade-package NAME`. It needs uv.
set -euo pipefail
cd "$(dirname "$0")/.."
compile() { uv pip compile --quiet pyproject.toml --extra dev --no-header --no-annotate "$@"; }

scratch=$(mktemp)
trap 'rm -f "$scratch"' EXIT
cp installer/constraints.txt "$scratch"
compile --universal --fork-strategy fewest --python-version 3.11 --output-file "$scratch" "$@" >/dev/null
{
  echo "# The versions that the tests ran with, written by pin.sh. Each build of PyTorch pins its own CUDA packages."
  sed -e 's/ ;.*//' -e '/^\(cuda-\|nvidia-\|triton=\)/d' "$scratch"
} >installer/constraints.txt

export MACOSX_DEPLOYMENT_TARGET=14.0
for machine in x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin x86_64-pc-windows-msvc; do
  for python in 3.11 3.12 3.13 3.14.2; do
    echo "$machine, Python $python"
    compile --constraint installer/constraints.txt --only-binary :all: --no-binary photoveil \
      --python-platform "$machine" --python-version "$python" >/dev/null
  done
done
