#!/usr/bin/env bash
# Make the Pythons that the tests play students on, each with NumPy: the oldest that an
# assignment supports, and the newest that conda-forge has. It needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

make() {
  local folder=$PWD/_build/pythons/$1
  "$folder/bin/python" -c "import numpy" 2>/dev/null && return
  micromamba create -qy -p "$folder" --override-channels -c conda-forge "$2" pip
  # From pip, or the solver could choose an older Python for the sake of NumPy.
  "$folder/bin/python" -m pip install --quiet --only-binary :all: numpy
}

make 3.9 "python=3.9"
make newest "python>=3.13"
