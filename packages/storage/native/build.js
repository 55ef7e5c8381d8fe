// Builds the addon for this machine. With --optional, a machine without a compiler is only warned.
import { runAddonBuild } from "@llmkit/system";

const names = ["addon", "checksum", "content", "page_files", "queue", "region", "threads", "uring", "usrbio"];
const sources = names.map((name) => ({ file: `${name}.cc` }));
await runAddonBuild(new URL("..", import.meta.url), "storage", sources, process);
