name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_INCREMENTAL: 0
  CARGO_TERM_COLOR: never
  # The oldest supported version, so that a new clippy cannot fail an unchanged commit.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  check:
    name: ${{ matrix.os }}, ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, name: test, run: ./dev test }
          - { os: ubuntu-latest, name: lint, run: ./dev lint }
          - { os: ubuntu-latest, name: portable, run: ./dev portable }
          - { os: ubuntu-latest, name: cross, run: ./dev cross }
          - { os: macos-latest, name: test, run: ./dev test }
          # The other packages need the uv loop.
          - os: windows-latest
            name: test
            run: cargo test -p uvio -p uvio-tokio --all-features --no-fail-fast
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        shell: bash
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Run
        shell: bash
        run: ${{ matrix.run }}
