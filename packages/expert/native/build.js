// Builds the addon for this machine. With --optional, a machine without a compiler is only warned.
import { fileURLToPath } from "node:url";
import { buildAddon, codeOf, messageOf } from "@llmkit/system";
import { engineSources } from "./sources.js";

try {
  const packageFolder = fileURLToPath(new URL("..", import.meta.url));
  await buildAddon(packageFolder, "expert", [...engineSources(process.arch), { file: "addon.cc" }]);
} catch (error) {
  const tolerated = process.argv.includes("--optional") && codeOf(error) === "compiler-missing";
  process.stderr.write(`${tolerated ? "warning" : "error"}: ${messageOf(error)}\n`);
  process.exitCode = tolerated ? 0 : 1;
}
