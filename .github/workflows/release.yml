name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

# For another registry, set the variables IMAGE_REGISTRY and IMAGE_OWNER, and the secret IMAGE_TOKEN.
env:
  REGISTRY: ${{ vars.IMAGE_REGISTRY || 'ghcr.io' }}
  OWNER: ${{ vars.IMAGE_OWNER || github.repository_owner }}

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - name: Build, with this release's image as the default
        run: BARDO_RELEASE_IMAGE="${REGISTRY,,}/${OWNER,,}/golem:$GITHUB_REF_NAME" scripts/dist
      - run: sudo env "PATH=$PATH" scripts/dist-check
      - name: Push the images
        run: |
          docker login "$REGISTRY" --username "$OWNER" --password-stdin <<<"$TOKEN"
          scripts/images "$REGISTRY/$OWNER" "$GITHUB_REF_NAME" "$ARCH"
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ secrets.IMAGE_TOKEN || (!vars.IMAGE_REGISTRY && github.token) || '' }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: target/dist/*.tar.gz*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - name: Give both processors' images one name
        run: |
          docker login "$REGISTRY" --username "$OWNER" --password-stdin <<<"$TOKEN"
          scripts/images "$REGISTRY/$OWNER" "$GITHUB_REF_NAME" --join
        env:
          TOKEN: ${{ secrets.IMAGE_TOKEN || (!vars.IMAGE_REGISTRY && github.token) || '' }}
      - uses: actions/download-artifact@v4
        with:
          path: release
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes release/* deploy/install.sh
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Check that Fly and Railway can pull the image, with no login
        run: |
          docker logout "$REGISTRY"
          docker pull "${REGISTRY,,}/${OWNER,,}/golem:$GITHUB_REF_NAME" ||
            { echo "::error::Make the images golem and bardo public in the registry before you publish the draft" && exit 1; }
