import { fileURLToPath } from "node:url";

// This file is one level below the package both as source and bundled, so the paths hold for both.
export const manifestUrl: URL = new URL("../package.json", import.meta.url);
export const bridgeFile: string = fileURLToPath(new URL("../python/bridge.py", import.meta.url));
