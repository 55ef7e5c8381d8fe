// Runs after `pnpm prebuilds`, on the packed addons that a release would ship.
import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, inject, onTestFinished, test } from "vitest";
import { addonPackages, findPrebuildProblems, prebuildPath, targets } from "../scripts/prebuilds.js";
import { members, workspaceRoot } from "../scripts/workspace.js";
import { expectWorkingCommands } from "./commands.js";
import { startRehearsal } from "./rehearsal.js";
import { succeed } from "./run.js";
import { scratchFolder } from "./scratch.js";

const peers = join(workspaceRoot, ".peers");
const loaders = { x64: "ld-linux-x86-64.so.2", arm64: "ld-linux-aarch64.so.1" };

test.each(targets)("the packed $arch addons compute and store on glibc 2.28", async ({ arch, triple }) => {
  const sysroot = join(peers, "compilers", triple, "sysroot");
  const node = join(peers, "oldest_nodes", arch);
  // Node needs a C++ runtime, though the addons do not.
  const runtime = await succeed(join(peers, `compilers/bin/${triple}-g++`), [
    "-print-file-name=libstdc++.so.6",
  ]);
  const libraries = [join(node, "lib"), join(sysroot, "lib64"), dirname(runtime)].join(":");
  const [command, ...args] = [
    ...(arch === process.arch ? [] : [`qemu-${triple.split("-")[0]}`]),
    join(sysroot, "lib64", loaders[arch]),
    "--library-path",
    libraries,
    join(node, "bin/node"),
    join(workspaceRoot, "test/use-addons.mjs"),
    join(scratchFolder(), "pages.bin"),
  ];
  expect(JSON.parse(await succeed(command, args, { cwd: inject("installed") }))).toEqual({
    arch,
    glibc: "2.28",
    kernel: expect.stringMatching(arch === "x64" ? /^avx/ : /^neon$/),
    verified: 100,
    readBack: 65_536,
  });
});

test("the check names each way in which an addon can be unfit", async () => {
  const source = "#include <iostream>\n#include <unistd.h>\nvoid f() { std::cout << gettid(); }\n";
  const root = scratchFolder({ "unfit.cc": source, "apps/.keep": "" });
  for (const { name, folder } of addonPackages()) {
    for (const part of ["package.json", "native", "prebuilds"]) {
      cpSync(join(folder, part), join(root, "packages", name, part), { recursive: true });
    }
  }
  expect(await findPrebuildProblems(root)).toEqual([]);

  const [expert, storage] = addonPackages(root);
  appendFileSync(join(expert.folder, "native/engine.cc"), "\n");
  const output = prebuildPath(storage, targets[1]);
  await succeed("c++", ["-shared", "-fPIC", "-Wl,-rpath,/opt/built-here", "unfit.cc", "-o", output], {
    cwd: root,
  });
  expect((await findPrebuildProblems(root)).map((line) => line.replace(/^\S*linux-/, ""))).toEqual([
    "x64/expert-compute.node was built from other sources",
    "arm64/expert-compute.node was built from other sources",
    "arm64/storage.node is not built for arm64",
    "arm64/storage.node looks for libraries in a folder of the machine that built it",
    "arm64/storage.node needs libstdc++.so.6",
    "arm64/storage.node needs glibc 2.30, which is newer than 2.28",
    "arm64/storage.node has no io_uring engine",
  ]);
});

test("the release script publishes every package, with the addons that were built", async () => {
  const rehearsal = await startRehearsal();
  onTestFinished(rehearsal.stop);
  const names = members().map(({ manifest }) => manifest.name);
  await rehearsal.version(names);
  const { exitCode, stdout, stderr } = await rehearsal.exec("tsx", "scripts/publish.ts");
  expect(exitCode, stdout + stderr).toBe(0);
  expect(Object.keys(await rehearsal.published())).toEqual(names);

  const cwd = scratchFolder({ "package.json": '{ "private": true }' });
  // pnpm puts only direct dependencies at the top of node_modules, where the addons are compared below.
  const withAddons = addonPackages().map(({ manifest }) => manifest.name);
  await rehearsal.add(cwd, "@llmkit/llmkit", "@llmkit/bench-expert", "@llmkit/expert", ...withAddons);
  await expectWorkingCommands(cwd, "native");
  for (const member of addonPackages()) {
    const added = { ...member, folder: join(cwd, "node_modules", member.manifest.name) };
    for (const target of targets) {
      const [built, received] = [member, added].map((each) => readFileSync(prebuildPath(each, target)));
      expect(received.equals(built), prebuildPath(added, target)).toBe(true);
    }
  }
});
