# Publishes the versions that `pnpm changeset version` wrote. docs/development.md has the steps.
name: Release

on:
  workflow_dispatch:
    inputs:
      publish:
        description: Publish to the registry. Without it, the run only builds and tests the tarballs.
        type: boolean
        default: false

permissions:
  contents: read

concurrency: release

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: pnpm/action-setup@v4
      - uses: actions/setup-node@v4
        with:
          node-version: "20.19"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/install-system.sh build release
      - run: pnpm install --frozen-lockfile
      - name: Build the addons for x64 and arm64, and test them on glibc 2.28
        run: pnpm test:release
      - run: pnpm pack:all
      - uses: actions/upload-artifact@v4
        with:
          name: prebuilds
          path: packages/*/prebuilds
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: tarballs
          path: tarballs/*.tgz
          if-no-files-found: error

  # The build job can only emulate this CPU.
  arm64:
    needs: build
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 10
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: "20.19"
      - uses: actions/download-artifact@v4
        with:
          name: tarballs
      - run: npm install --ignore-scripts ./*.tgz
      - run: node_modules/.bin/llmkit bench-expert --backend native --port 0 --hidden-size 512 --intermediate-size 1024
      - run: node_modules/.bin/llmkit bench-storage --engine threads --page-size 64K --iterations 16 --file-size 16M

  publish:
    if: inputs.publish && github.ref == 'refs/heads/main'
    needs: [build, arm64]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: pnpm/action-setup@v4
      - uses: actions/setup-node@v4
        with:
          node-version: "20.19"
          registry-url: ${{ vars.NPM_REGISTRY_URL }}
      - uses: actions/download-artifact@v4
        with:
          name: prebuilds
          path: packages
      - run: pnpm install --frozen-lockfile
      - run: pnpm build
      - name: Name the author of the tags
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com"
      - run: pnpm release
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
      # Also after a failure, since a second run tags only what it publishes itself.
      - if: ${{ !cancelled() }}
        run: git push --tags
