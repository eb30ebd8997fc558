#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail
root=${AUTOGRADER_ROOT:-/autograder}
chmod 700 "$root/source"

python=python3
if ! /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  python=python3.11
fi
if ! "/usr/bin/$python" -c 'import ensurepip'; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y "$python-venv"
fi

umask 022 # answers run as nobody, who must be able to import NumPy
"/usr/bin/$python" -m venv "$root/venv"
"$root/venv/bin/pip" install --quiet "numpy>=2.1,<3" ipython jupytext
