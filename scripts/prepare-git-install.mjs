// Makes an install from git work: it builds the workspace in a scratch copy, and puts the apps with their
// dependencies into bundle/, which is all that the root package ships. npm runs it as `prepare` and pnpm as
// `prepack`. Every `pnpm install` in a checkout runs `prepare` too, hence --if-npm.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, posix } from "node:path";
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
  "tarballs",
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
  env.LLMKIT_SKIP_TYPES = "1";
  execFileSync("npx", ["--yes", packageManager, ...args], { cwd, env, stdio: ["ignore", 2, 2] });
}

/**
 * Each command's script, relative to the deployed `llmkit` app, which depends on all the others.
 * @param {string} app
 * @returns {Map<string, string>}
 */
function commandsIn(app) {
  const scope = "node_modules/@llmkit";
  const folders = [".", ...fs.readdirSync(join(app, scope)).map((name) => `${scope}/${name}`)];
  return new Map(
    folders.flatMap((folder) => {
      const manifest = JSON.parse(fs.readFileSync(join(app, folder, "package.json"), "utf8"));
      return Object.entries(manifest.bin ?? {}).map(([name, script]) => [name, posix.join(folder, script)]);
    }),
  );
}

/** @param {string} scratch */
function buildBundle(scratch) {
  const stamp = join(bundle, "sources.sha256");
  const sources = copySources(scratch);
  // npm runs this script twice in one install.
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === sources) return;
  pnpm(scratch, "install", "--frozen-lockfile", "--ignore-scripts");
  pnpm(scratch, "build");

  const deployed = join(scratch, "deployed");
  // Hoisted, because npm leaves symbolic links out of a package.
  const flags = ["--prod", "--legacy", "--ignore-scripts", "--config.node-linker=hoisted"];
  pnpm(scratch, "--filter", "@llmkit/llmkit", "deploy", ...flags, deployed);

  fs.rmSync(bundle, { recursive: true, force: true });
  fs.mkdirSync(join(bundle, "bin"), { recursive: true });
  fs.cpSync(deployed, join(bundle, "llmkit"), { recursive: true });
  const commands = commandsIn(deployed);
  for (const [name, shim] of Object.entries(bin)) {
    if (!commands.has(name)) throw new Error(`neither @llmkit/llmkit nor what it depends on has ${name}`);
    const text = `#!/usr/bin/env node\nimport "../llmkit/${commands.get(name)}";\n`;
    fs.writeFileSync(join(root, shim), text, { mode: 0o755 });
  }
  fs.writeFileSync(stamp, sources);
}

if (!process.argv.includes("--if-npm") || basename(process.env.npm_execpath ?? "").startsWith("npm")) {
  // Run as root, pnpm points TMPDIR into the package, which cannot be copied into itself.
  if (fs.realpathSync(tmpdir()).startsWith(root)) process.env.TMPDIR = "/tmp";
  const scratch = fs.mkdtempSync(join(tmpdir(), "llmkit-build-"));
  try {
    buildBundle(scratch);
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}
