# A tag such as v0.1.0 builds, tests and publishes a release. A run by hand publishes nothing.
# docs/installing.md lists the secrets and the variable that publishing needs.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"
  TAG: ${{ github.event_name == 'push' && github.ref_name || '' }}

jobs:
  native:
    strategy:
      matrix:
        include:
          - { target: linux-x64, runner: ubuntu-24.04 }
          - { target: linux-arm64, runner: ubuntu-24.04-arm }
          - { target: darwin-x64, runner: macos-15-intel }
          - { target: darwin-arm64, runner: macos-15 }
          - { target: win32-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: npm run release -- binary wheel --target "$TARGET" ${TAG:+--tag "$TAG"}
      - name: Build the image
        if: runner.os == 'Linux'
        run: sudo "$(command -v node)" scripts/distribution/index.js image --target "$TARGET"
      - uses: actions/upload-artifact@v5
        with:
          name: part-${{ matrix.target }}
          path: dist/release/unasked-*
          if-no-files-found: error
      - name: Run the binary through its launcher, and load the wheel
        run: |
          npm run release -- launcher
          cp -r dist/release "$RUNNER_TEMP/project" && cd "$RUNNER_TEMP/project"
          npm install --offline --prefix . ./unasked-server-*.tgz
          npx --no -- unasked bench --size 1MiB
          python -m pip install --no-index ./*.whl
          python -c "import unasked"

  assemble:
    needs: native
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - uses: actions/download-artifact@v6
        with: { pattern: part-*, merge-multiple: true, path: dist/release }
      - run: npm run release -- launcher sdk extension
      - name: Install the files as users would
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends buildah python3-venv qemu-user
          sudo env "PATH=$PATH" npx --no -- vitest run --config e2e/full/distribution/vitest.config.ts
      - uses: actions/upload-artifact@v5
        with: { name: release, path: dist/release, if-no-files-found: error }

  # Each place has a job of its own, so that one that fails can be run again alone.
  github:
    if: github.event_name == 'push'
    needs: assemble
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with: { name: release }
      - run: gh release create "$TAG" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}

  npm:
    if: github.event_name == 'push'
    needs: assemble
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/download-artifact@v6
        with: { name: release }
      - name: Publish the binaries before the launcher that needs them
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for file in ./unasked-server-*-"${TAG#v}.tgz" "./unasked-server-${TAG#v}.tgz" "./unasked-${TAG#v}.tgz"; do
            npm publish --access public "$file"
          done
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}

  pypi:
    if: github.event_name == 'push'
    needs: assemble
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v6
        with: { name: release }
      - run: mkdir dist && mv ./*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  image:
    if: github.event_name == 'push'
    needs: assemble
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/download-artifact@v6
        with: { name: release }
      - name: Push both processors' images under one tag
        run: |
          buildah login --username "$IMAGE_USER" --password-stdin "${IMAGE%%/*}" <<<"$IMAGE_PASSWORD"
          buildah manifest create both
          gunzip ./*-image-*.tar.gz
          for file in ./*-image-*.tar; do
            buildah manifest add both "containers-storage:$(buildah pull --quiet "docker-archive:$file")"
          done
          buildah manifest push --all both "docker://$IMAGE:${TAG#v}"
        env:
          IMAGE: ${{ vars.IMAGE }}
          IMAGE_USER: ${{ secrets.IMAGE_USER }}
          IMAGE_PASSWORD: ${{ secrets.IMAGE_PASSWORD }}
