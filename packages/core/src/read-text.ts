import { readFileSync } from "node:fs";

/** For files that only some machines have. */
export function readTextIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return undefined;
  }
}
