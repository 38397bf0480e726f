name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-latest
    # .ci/check-wheel mounts /proc in an older Debian.
    container:
      image: debian:12
      options: --privileged
    timeout-minutes: 90
    env:
      LANG: C.UTF-8
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - name: The tag must name the version
        shell: bash
        run: source ./dev && [[ $GITHUB_REF_NAME == "v$(version)" ]]
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: ./dev package wheel
      - run: .ci/check-wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: build/*.whl

  # PyPI must know this workflow as a trusted publisher of both shardscope and shardscope-cli.
  publish:
    needs: wheels
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheels
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
