import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { workspaceRoot } from "../scripts/workspace.js";
import { succeed } from "./run.js";

/** Makes `folder` a repository of the working tree, so that uncommitted changes are tested too. */
export async function snapshotInto(folder: string): Promise<void> {
  const listed = await succeed("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: workspaceRoot,
  });
  for (const file of listed.split("\0").filter((name) => name && existsSync(join(workspaceRoot, name)))) {
    cpSync(join(workspaceRoot, file), join(folder, file));
  }
  const settings = {
    "user.name": "test",
    "user.email": "test@example.invalid",
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
  };
  for (const args of [
    ["init", "--initial-branch=main"],
    ...Object.entries(settings).map((setting) => ["config", ...setting]),
    ["add", "."],
    ["commit", "--no-verify", "-m", "Snapshot"],
  ]) {
    await succeed("git", args, { cwd: folder });
  }
}
