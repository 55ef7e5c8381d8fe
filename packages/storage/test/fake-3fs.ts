import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compile } from "@llmkit/system";
import { scratchFolder } from "../../../test/scratch.js";

const folder = fileURLToPath(new URL(".", import.meta.url));

/** Builds a C++ file of this folder, once for each version of it. */
export async function built(file: string, flags: string[] = []): Promise<string> {
  const sources = [file, "../native/usrbio_abi.h"].map((name) => readFileSync(folder + name)).join();
  const version = createHash("sha256").update(sources).digest("hex").slice(0, 12);
  const output = fileURLToPath(new URL(`../node_modules/.cache/${file}-${version}`, import.meta.url));
  if (!existsSync(output)) await compile({ folder, sources: [{ file }], output, flags: ["-O1", ...flags] });
  return output;
}

export const usrbioLibrary: string = await built("fake_hf3fs.cc", ["-shared", "-fPIC"]);

/** What the library has recorded on a mount, such as "blocked". */
export function eventsIn(folder: string): string[] {
  return readFileSync(join(folder, "3fs-virt/events"), "utf8").trim().split("\n");
}

/** A scratch folder that the library takes for a 3FS mount. fake_hf3fs.cc lists the faults. */
export function fakeMount(faults: Record<string, number> = {}): string {
  return scratchFolder({ "3fs-virt/faults": Object.entries(faults).flat().join(" ") });
}
