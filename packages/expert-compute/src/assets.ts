import { fileURLToPath } from "node:url";

// This file is one level below the package both as source and bundled, so the paths hold for both.
export const packageFolder: string = fileURLToPath(new URL("..", import.meta.url));

/** The path of a file that the build puts in dist, such as a worker. */
export function builtFile(name: string): string {
  return fileURLToPath(new URL(`../dist/${name}`, import.meta.url));
}
