// This file is one level below the package both as source and bundled, so the path holds for both.
export const manifestUrl: URL = new URL("../package.json", import.meta.url);
