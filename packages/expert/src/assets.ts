import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

// This file is one level below the package both as source and bundled, so the paths hold for both.
export const packageFolder: string = fileURLToPath(new URL("..", import.meta.url));

export function builtFile(name: string): string {
  return fileURLToPath(new URL(`../dist/${name}`, import.meta.url));
}

/** The installed versions of this package and of ours that it uses. */
export function packageVersions(): Record<string, string> {
  const require = createRequire(import.meta.url);
  const { name, version, dependencies } = require("../package.json");
  const ours = Object.keys(dependencies).filter((each) => each.startsWith("@llmkit/"));
  return Object.fromEntries([
    [name, version],
    ...ours.map((each) => [each, require(`${each}/package.json`).version]),
  ]);
}
