import { fileURLToPath } from "node:url";

// Both the source and the bundle keep this file one level below the package.
const root = new URL("..", import.meta.url);

export const packageFolder: string = fileURLToPath(root);
export const manifestUrl: URL = new URL("package.json", root);
export const benchmarkProgram: string = fileURLToPath(new URL("dist/benchmark-process.js", root));
