# For a runner of your own with an NVIDIA card. docs/gpu.md says how to set one up.
name: gpu

# Never add pull_request here: it would run a stranger's code on that machine.
on:
  workflow_dispatch:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: gpu # two runs at once would spoil each other's times

jobs:
  gpu:
    # With no such runner, a push would wait in the queue for a day.
    if: github.event_name == 'workflow_dispatch' || vars.GPU_RUNNER == 'true'
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: python3 benchmarks/on_gpu.py --out "$RUNNER_TEMP/results"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gpu-results
          path: ${{ runner.temp }}/results
