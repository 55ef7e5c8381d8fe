import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const workspaceRoot: string = fileURLToPath(new URL("..", import.meta.url));

export interface Member {
  /** The folder's name, which is also the package's after `@llmkit/`. */
  name: string;
  folder: string;
  isApp: boolean;
  manifest: {
    name: string;
    version: string;
    bin?: Record<string, string>;
    publishConfig?: Record<string, unknown>;
    dependencies?: Record<string, string>;
    peerDependencies?: Record<string, string>;
  };
}

/** The published packages and apps. */
export function members(root = workspaceRoot): Member[] {
  return ["packages", "apps"]
    .filter((parent) => existsSync(join(root, parent)))
    .flatMap((parent) => readdirSync(join(root, parent)).map((name) => ({ name, parent })))
    .map(({ name, parent }) => ({ name, folder: join(root, parent, name), isApp: parent === "apps" }))
    .filter(({ folder }) => existsSync(join(folder, "package.json")))
    .map((member) => ({
      ...member,
      manifest: JSON.parse(readFileSync(join(member.folder, "package.json"), "utf8")),
    }));
}

/** The name that `pnpm pack` gives a member's tarball. */
export function tarballName({ name, manifest }: Member): string {
  return `llmkit-${name}-${manifest.version}.tgz`;
}
