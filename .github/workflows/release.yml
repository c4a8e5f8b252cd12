name: Release

# Run by hand, it builds and tries every package, and publishes nothing.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - if: runner.os == 'macOS'
        run: cargo xtask test
      - if: runner.os == 'Windows'
        run: cargo xtask test --windows
      - run: cargo xtask dist
      - run: cargo xtask dist --check
      - name: Leave the package that all platforms share to one of them
        if: matrix.runner != 'ubuntu-24.04'
        run: rm "target/dist/turnbox-$(node -p "require('./package.json').version").tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/turnbox-*

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      # Trusted publishing needs this Node's npm.
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag is the packages' version
        run: test -f "dist/turnbox-${GITHUB_REF_NAME#v}.tgz"
      - name: Publish the archives and their checksums
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum turnbox-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
      - run: mkdir wheels && cp dist/*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - name: Publish to npm, the binaries before the package that needs them
        run: |
          for package in ./dist/turnbox-{darwin,linux,win32}-*.tgz "./dist/turnbox-${GITHUB_REF_NAME#v}.tgz"; do
            npm publish --access public "$package"
          done
