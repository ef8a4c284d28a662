# A tag such as v0.2.0 gives a release with binaries and their checksums, and pushes the functions' images.
# The release stays a draft until each archive has been tried on its own system.
name: Release
on:
  push:
    tags: ["v[0-9]+.*"]
permissions:
  contents: write
env:
  GH_TOKEN: ${{ github.token }}
defaults:
  run:
    shell: bash

jobs:
  draft:
    runs-on: ubuntu-24.04
    steps:
    - uses: actions/checkout@v4
    - name: Check that the tag is the version
      run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
    - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md

  binaries:
    needs: draft
    strategy:
      matrix:
        include:
        - {os: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
        - {os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
        - {os: macos-latest, target: aarch64-apple-darwin}
        - {os: macos-15-intel, target: x86_64-apple-darwin}
        - {os: windows-latest, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.os }}
    steps:
    - uses: actions/checkout@v4
    - name: Install Rust
      run: rustup default 1.95 && cargo fetch --locked
    - name: List the binaries
      id: list
      run: echo "names=$(basename -s .rs src/bin/*.rs | paste -sd, -)" >>"$GITHUB_OUTPUT"
    - uses: taiki-e/upload-rust-binary-action@v1
      with:
        bin: ${{ steps.list.outputs.names }}
        target: ${{ matrix.target }}
        archive: kweave-$target
        include: LICENSE,README.md
        checksum: sha256
        token: ${{ github.token }}
    - name: Try them
      env:
        TARGET: ${{ matrix.target }}
      run: scripts/try-binaries "target/$TARGET/release"

  images:
    needs: draft
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
    - uses: actions/checkout@v4
    - name: Install Rust
      run: rustup default 1.95
    - name: Build and push
      run: |
        podman login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$GH_TOKEN"
        scripts/build-images --prebuilt "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" | xargs -n 1 podman push

  publish:
    needs: [binaries, images]
    runs-on: ubuntu-24.04
    steps:
    - run: gh release edit "$GITHUB_REF_NAME" --draft=false --repo "$GITHUB_REPOSITORY"
