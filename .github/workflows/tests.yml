name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        # On Windows this is Git Bash, whose tools the tests use.
        shell: bash
    env:
      AGENTPACK_OFFLINE: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e '.[test]'
      # The tests read and write their own files as UTF-8. The commands that they start do not inherit this flag.
      - run: python -X utf8 -m pytest -q -n auto -rs
      - run: python -X utf8 -m pytest -q tests/windows/check_commands.py
        if: ${{ !cancelled() && runner.os == 'Windows' }}
