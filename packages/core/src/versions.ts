import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

/** The installed versions of the package whose package.json is at `manifest`, and of ours that it uses. */
export function packageVersions(manifest: URL): Record<string, string> {
  const require = createRequire(manifest);
  const { name, version, dependencies = {} } = require(fileURLToPath(manifest));
  const ours = Object.keys(dependencies).filter((each) => each.startsWith("@llmkit/"));
  return Object.fromEntries([
    [name, version],
    ...ours.map((each) => [each, require(`${each}/package.json`).version]),
  ]);
}
