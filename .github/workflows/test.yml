name: Test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container: python:3.12-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  engine:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install ".[dicom]" pytest pytest-xdist hypothesis
      - run: python -m pytest -q -n auto --dist loadfile --ignore Testing/slicer_module
        env:
          OPENBLAS_NUM_THREADS: "1"
