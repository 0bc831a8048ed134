name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: scripts/dist
      - run: sudo env "PATH=$PATH" scripts/dist-check
      - name: Build the images
        run: |
          for image in golem bardo; do
            docker build --file deploy/Dockerfile --target "$image" --tag "$image:$GITHUB_REF_NAME" target/dist
            docker save "$image:$GITHUB_REF_NAME" | gzip >"target/dist/$image-image-${{ matrix.arch }}.tar.gz"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: target/dist/*.tar.gz*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: release
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes release/* deploy/install.sh
        env:
          GH_TOKEN: ${{ github.token }}
