// Makes `npm install git+…` work: npm knows nothing of the pnpm workspace, so this builds it in a scratch copy
// and puts the apps, with their dependencies, into bundle/, which is all that the root package ships.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const bundle = join(root, "bundle");
const { packageManager, bin } = JSON.parse(fs.readFileSync(join(root, "package.json"), "utf8"));
const notSource = new Set([
  "node_modules",
  "dist",
  "prebuilds",
  "bundle",
  ".git",
  ".turbo",
  ".peers",
  "package-lock.json",
]);

/**
 * Returns a hash of what it copied.
 * @param {string} target
 */
function copySources(target) {
  const hash = createHash("sha256");
  fs.cpSync(root, target, {
    recursive: true,
    filter(path) {
      if (path !== root && notSource.has(basename(path))) return false;
      if (fs.lstatSync(path).isFile()) hash.update(path).update(fs.readFileSync(path));
      return true;
    },
  });
  return hash.digest("hex");
}

/**
 * @param {string} cwd
 * @param {string[]} args
 */
function pnpm(cwd, ...args) {
  // The outer install's own settings, such as --global or --omit=dev, must not apply to this one.
  const outer =
    /^(npm_config_(global|location|prefix|local_prefix|omit|only|production|user_agent)|NODE_ENV)$/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !outer.test(name)));
  execFileSync("npx", ["--yes", packageManager, ...args], { cwd, env, stdio: ["ignore", 2, 2] });
}

/** @param {string} scratch */
function buildBundle(scratch) {
  const stamp = join(bundle, "sources.sha256");
  const sources = copySources(scratch);
  // npm runs this script twice in one install.
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === sources) return;
  pnpm(scratch, "install", "--frozen-lockfile", "--ignore-scripts");
  pnpm(scratch, "build");

  fs.rmSync(bundle, { recursive: true, force: true });
  fs.mkdirSync(join(bundle, "bin"), { recursive: true });
  for (const app of Object.keys(bin)) {
    const deployed = join(scratch, "deployed", app);
    // Hoisted, because npm leaves symbolic links out of a package.
    pnpm(
      scratch,
      "--filter",
      app,
      "deploy",
      "--prod",
      "--legacy",
      "--ignore-scripts",
      "--config.node-linker=hoisted",
      deployed,
    );
    fs.cpSync(deployed, join(bundle, app), { recursive: true });
    fs.writeFileSync(join(root, bin[app]), `#!/usr/bin/env node\nimport "../${app}/dist/bin.js";\n`, {
      mode: 0o755,
    });
  }
  fs.writeFileSync(stamp, sources);
}

if (basename(process.env.npm_execpath ?? "").startsWith("npm")) {
  const scratch = fs.mkdtempSync(join(tmpdir(), "llmkit-build-"));
  try {
    buildBundle(scratch);
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}
