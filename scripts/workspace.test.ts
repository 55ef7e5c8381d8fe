import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { members } from "./workspace.js";

const commands = members().flatMap(({ folder, manifest }) =>
  Object.entries(manifest.bin ?? {}).map(([name, script]) => ({ name, script, folder })),
);

// pnpm warns of each command that it cannot link, and a fresh clone has no dist/.
test.each(commands)("$name can be linked before the build", ({ script, folder }) => {
  expect(posix.normalize(script)).not.toMatch(/^dist\//);
  expect(existsSync(join(folder, script))).toBe(true);
});
