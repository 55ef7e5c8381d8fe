packages:
  - packages/*
  - apps/*
  - bench

# A fresh clone runs with one command.
verifyDepsBeforeRun: install
# Keeps tfjs-node-gpu, an optional peer with a large download, out of the install.
autoInstallPeers: false
# pnpm's own banners would otherwise end up in `--json` output.
useStderr: true
# Both find their binaries without their install scripts.
ignoredBuiltDependencies:
  - "@bufbuild/buf"
  - esbuild
