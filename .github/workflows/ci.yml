name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: python:3.11-bookworm # .ci/run is written for Debian
      options: --init --privileged # it runs the Dockerfile's stages in namespaces
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --system safe.directory '*'
      - run: bash .ci/run
        env:
          # Spares the runner's disk the CUDA build.
          PIP_FIND_LINKS: https://download.pytorch.org/whl/cpu/torch/

  review:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./
