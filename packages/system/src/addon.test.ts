import { existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { addonPath } from "./addon.js";
import { buildAddon } from "./addon-build.js";
import { compile, loadAddon } from "./index.js";

const sources = [{ file: "seven.cc", flags: ["-DVALUE=7"] }];
const seven = `#include <node_api.h>
NAPI_MODULE_INIT() { napi_create_int32(env, VALUE, &exports); return exports; }`;

test("an addon is built once, loads, and goes when its changed source fails to compile", async () => {
  const folder = scratchFolder({ "native/seven.cc": seven });
  await buildAddon(folder, "seven", sources);
  const first = statSync(addonPath(folder, "seven")).mtimeMs;
  await buildAddon(folder, "seven", sources);
  expect(statSync(addonPath(folder, "seven")).mtimeMs).toBe(first);
  expect(loadAddon(folder, "seven")).toBe(7);

  writeFileSync(join(folder, "native/seven.cc"), "not C++");
  await expect(buildAddon(folder, "seven", sources)).rejects.toMatchObject({ code: "compile-failed" });
  expect(existsSync(addonPath(folder, "seven"))).toBe(false);
});

test("a missing or broken addon says why, and how to build one", () => {
  expect(() => loadAddon(scratchFolder(), "seven")).toThrow(/none is built for .*build\.js/);
  const broken = scratchFolder({ [addonPath("", "seven")]: "not a library" });
  expect(() => loadAddon(broken, "seven")).toThrow(/seven\.node.*build\.js/);
});

test("a missing compiler is named", async () => {
  const folder = scratchFolder({ "seven.cc": seven });
  const build = compile({ folder, sources, output: join(folder, "out"), compiler: "no-such-compiler" });
  await expect(build).rejects.toMatchObject({ code: "compiler-missing" });
});
