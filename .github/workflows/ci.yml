name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: .ci/run
      # Apart from the rest, since it fetches a database and can begin to fail with no change here.
      - run: target/tools/lint/bin/cargo-deny check advisories

  other:
    strategy:
      fail-fast: false
      matrix:
        task: [install, test --windows]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # pip and npm clone the checkout.
          fetch-depth: 0
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: cargo xtask ${{ matrix.task }}
