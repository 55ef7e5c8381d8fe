import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { messageOf } from "@llmkit/core";
import { SystemError } from "./error.js";

/** Where a package keeps its addon for this platform. */
export function addonPath(packageFolder: string, name: string): string {
  return join(packageFolder, "prebuilds", `${process.platform}-${process.arch}`, `${name}.node`);
}

/** Throws `addon-missing` with the real cause and the command that builds the addon. */
export function loadAddon<Addon>(packageFolder: string, name: string): Addon {
  const path = addonPath(packageFolder, name);
  try {
    if (!existsSync(path)) throw new Error(`none is built for ${process.platform}-${process.arch}`);
    return createRequire(import.meta.url)(path);
  } catch (cause) {
    const reason = messageOf(cause).split("\n")[0];
    const fix = `install a C++17 compiler and run: node "${join(packageFolder, "native", "build.js")}"`;
    throw new SystemError("addon-missing", `the ${name} addon did not load (${reason}); ${fix}`, { cause });
  }
}
