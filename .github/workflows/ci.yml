name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  find-traps:
    runs-on: ubuntu-latest
    outputs:
      traps: ${{ steps.find.outputs.traps }}
    steps:
      - uses: actions/checkout@v7
      - id: find
        working-directory: traps
        run: |
          entries='$ARGS.positional | map(capture("(?<trap>.+)/buggy[.](?<language>.+)"))'
          echo "traps=$(jq -cn "$entries" --args trap*/buggy.*)" >> "$GITHUB_OUTPUT"

  trap:
    name: ${{ matrix.trap }} (${{ matrix.language }})
    needs: find-traps
    runs-on: ubuntu-latest
    timeout-minutes: 10
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.find-traps.outputs.traps) }}
    env:
      TRAP: ${{ matrix.trap }}
      TRAP_LANGUAGE: ${{ matrix.language }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install .
      - if: matrix.language == 'ts'
        uses: actions/setup-node@v7
        with:
          node-version: lts/*
      - if: matrix.language == 'ts'
        run: npm install --no-package-lock --omit=dev
      - name: red
        run: .ci/trap red "$TRAP" docker "$TRAP_LANGUAGE"
      - name: green
        run: .ci/trap green "$TRAP" docker "$TRAP_LANGUAGE"

  static:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: lint, run: ruff check && ruff format --check && lint-imports }
          - { name: types, run: mypy }
          - { name: TypeScript types, run: npm install --no-package-lock && npx tsc }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install -e '.[dev]'
      - run: ${{ matrix.run }}

  suite:
    name: suite (${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.backend }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", backend: local }
          - { os: ubuntu-latest, python: "3.x", backend: local }
          - { os: ubuntu-latest, python: "3.11", backend: fake }
          - { os: macos-latest, python: "3.x", backend: local }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ matrix.python == '3.11' && '20' || 'lts/*' }}
      - if: runner.os == 'Linux' && matrix.backend == 'local'
        run: >-
          sudo apt-get update && sudo apt-get install -y redis-server
          golang-go golang-github-gomodule-redigo-dev puma ruby-rack-attack ruby-redis
          php-cli php-redis php-symfony-cache php-symfony-lock php-symfony-rate-limiter
      - if: runner.os == 'macOS'
        run: brew install redis
      - run: pip install -e '.[dev]'
      - run: pytest -n auto --backend ${{ matrix.backend }}
      - if: runner.os == 'Linux' && matrix.backend == 'local'
        run: pytest -n auto -m slow --backend local

  lowest:
    name: lowest bounds
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y redis-server
      - run: pip install uv
      - run: .ci/lowest
