import { createRequire } from "node:module";

export function packageVersion(): string {
  return createRequire(import.meta.url)("@llmkit/simulator/package.json").version;
}
