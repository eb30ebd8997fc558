name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  UCX_TLS: self,sm,tcp # MPICH's UCX can abort on the runners' network card

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - run: bash .ci/allow-bubblewrap
      # Debian, because its chromium is an ordinary package, and privileged, because
      # bubblewrap makes namespaces. A job's own container could not load the profile.
      - run: >-
          docker run --rm --privileged --init --shm-size 2g --env UCX_TLS
          --volume "$PWD:/source:ro"
          --volume "$RUNNER_TEMP/bin/micromamba:/usr/local/bin/micromamba:ro"
          python:${{ matrix.python }}-bookworm
          bash -c "cp -r /source /project && bash /project/.ci/run"

  # The commands of the README and the guides, as a user runs them.
  platforms:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, macos-15-intel, windows-2025, windows-11-arm]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - if: runner.os == 'Linux'
        run: bash .ci/allow-bubblewrap
      - run: python scripts/walk_through.py
