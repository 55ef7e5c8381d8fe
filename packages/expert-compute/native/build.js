// Builds the addon for this machine. With --optional, a machine without a compiler is only warned.
import { runAddonBuild } from "@llmkit/system";
import { cudaSources, engineSources, sourceFile } from "./sources.js";

const sources = [...engineSources(process.arch), ...cudaSources, sourceFile("addon.cc")];
await runAddonBuild(new URL("..", import.meta.url), "expert-compute", sources, process);
