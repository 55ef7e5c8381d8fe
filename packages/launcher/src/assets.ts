import { fileURLToPath } from "node:url";

// This file is one level below the package both as source and bundled, so the path holds for both.
export const supervisorFile: string = fileURLToPath(new URL("../dist/supervisor.js", import.meta.url));
