import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findConflict } from "./conflicts.js";

test("a variable's value counts as a path, and the text of a request body does not", async () => {
  const folder = await mkdtemp(join(tmpdir(), "llmkit-conflicts-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const output = join(folder, "earlier.json");
  await writeFile(output, "{}");

  expect(await findConflict(output, "output", { env: { CONFIG: output } }, [])).toBe(
    `also named by the argument env (${output})`,
  );
  const body = { stop: [folder], user: output };
  expect(await findConflict(output, "output", { "extra-request-body": body }, [])).toBeUndefined();
});
