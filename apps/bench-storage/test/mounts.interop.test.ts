// Real file systems on loop devices and FUSE. Making them takes root.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { openPageStore } from "@llmkit/storage";
import { describe, expect, onTestFinished, test } from "vitest";
import { usrbioLibrary } from "../../../packages/storage/test/fake-3fs.js";
import { scratchFolder } from "../../../test/scratch.js";
import { ending, endless, launch, quick, run } from "./command.js";

const canMount = process.getuid() === 0 && existsSync("/dev/loop-control") && existsSync("/dev/fuse");
const sh = (command, ...args) => execFileSync(command, args, { encoding: "utf8", stdio: "pipe" }).trim();

function loopDevice(...options) {
  const image = join(scratchFolder({ image: "" }), "image");
  truncateSync(image, 64 * 2 ** 20);
  const device = sh("losetup", "--find", "--show", ...options, image);
  onTestFinished(() => sh("losetup", "--detach", device));
  return device;
}

function mount(...args) {
  const point = scratchFolder();
  sh("mount", ...args, point);
  onTestFinished(() => sh("umount", "--lazy", point));
  return point;
}

function ext4(options = "defaults", device = loopDevice()) {
  sh("mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-E", "lazy_itable_init=0", device);
  return mount("-o", options, device);
}

/** A folder seen through FUSE, with the type that 3FS has. */
async function fuseMount() {
  const source = scratchFolder({ "3fs-virt/faults": "" });
  const point = scratchFolder();
  const daemon = spawn("bindfs", ["-f", "-o", "subtype=hf3fs", source, point]);
  const exited = once(daemon, "exit");
  onTestFinished(async () => {
    daemon.kill("SIGKILL");
    await exited;
    // The mount usually outlives its daemon, but not always.
    if (readFileSync("/proc/mounts", "utf8").includes(point)) sh("umount", "--lazy", point);
  });
  await expect.poll(() => existsSync(join(point, "3fs-virt")), { timeout: 30_000 }).toBe(true);
  return { point, daemon };
}

const measured = async (path, ...args) =>
  JSON.parse((await run("/", "--path", path, "--json", ...args)).stdout);

describe.skipIf(!canMount)("on real mounts", () => {
  test.each(["io_uring", "threads", "node"])(
    "the bytes that %s counts are those that the device saw",
    async (engine) => {
      const device = loopDevice();
      const { cases } = await measured(
        device,
        ...quick,
        "--overwrite",
        "--warmup=0",
        "--iterations=100",
        "--engine",
        engine,
      );
      const stat = readFileSync(`/sys/block/${basename(device)}/stat`, "utf8")
        .trim()
        .split(/\s+/);
      const { write_bytes, read_bytes, test_pages } = cases[0].metrics;
      expect(write_bytes.value).toBe(400 * 65_536);
      expect(cases[0].settings.pageCacheBypassed).toBe(true);
      expect(512 * stat[6]).toBeGreaterThanOrEqual(write_bytes.value + test_pages.value * 65_536);
      expect(512 * stat[2]).toBeGreaterThanOrEqual(read_bytes.value + test_pages.value * 65_536);
    },
  );

  test("a device needs --overwrite, must be large enough, and must not be mounted", async () => {
    const device = loopDevice();
    writeFileSync(join(ext4("defaults", device), "mine"), "precious");
    const refusal = async (...args) => ending(await run("/", ...quick, "--path", device, ...args));
    expect(await refusal()).toMatch(/^2 .*the device .* exists.*--overwrite/);
    expect(await refusal("--overwrite", "--file-size=1G")).toMatch(/^2 .*has 67108864 bytes/);
    expect(await refusal("--overwrite")).toMatch(/^2 .*mounted or in use/);
  });

  test("the page size must suit the device's blocks", async () => {
    const path = ext4("defaults", loopDevice("--sector-size", "4096"));
    expect(ending(await run(path, ...quick, "--page-size=512"))).toMatch(
      /^2 .*multiples of 4096 bytes, not 512.*--page-size/,
    );
    expect((await run(ext4(), ...quick, "--page-size=512")).exitCode).toBe(0);
  });

  test("a read-only mount is named", async () => {
    expect(ending(await run(ext4("ro"), ...quick))).toMatch(/^2 .*the file system is read-only/);
  });

  test("with no flags it fits a small disk", async () => {
    const path = ext4();
    const { cases, error } = await measured(path);
    expect([error, cases[0].complete, readdirSync(path)]).toEqual([undefined, true, ["lost+found"]]);
  });

  test("a disk that fills during the run is named, and the scratch file goes", async () => {
    const path = ext4();
    const { child, finished, waitFor } = launch(
      path,
      ...quick,
      "--engine=node",
      "--file-size=32M",
      "--repeat=1000",
    );
    await waitFor(/writing/);
    // Again and again, since each repeat frees its file.
    while (child.exitCode === null)
      await appendFile(join(path, "filler"), Buffer.alloc(2 ** 20)).catch(() => undefined);
    expect([ending(await finished), child.exitCode]).toEqual([expect.stringMatching(/the disk is full/), 1]);
    expect(readdirSync(path).sort()).toEqual(["filler", "lost+found"]);
  });

  test("direct I/O that ext4 serves from its cache is found out", async () => {
    const { cases, warnings } = await measured(ext4("data=journal"), ...quick, "--iterations=200");
    expect(cases[0].settings).toMatchObject({ direct: true, pageCacheBypassed: false });
    expect(warnings.map(({ message }) => message).join()).toContain("reads did not reach the device");
    expect(cases[0].metrics.read_gib_per_s).toBeUndefined();
    expect(cases[0].metrics.verified_percent.value).toBe(100);
  });

  test("buffered page files are timed only as far as the device saw them", async () => {
    const device = loopDevice();
    const path = ext4("defaults", device);
    const flags = ["--preset=sglang-file", "--page-size=64K", "--file-size=16M", "--duration=0.5"];
    const sectors = () =>
      readFileSync(`/sys/block/${basename(device)}/stat`, "utf8")
        .trim()
        .split(/\s+/);
    const { metrics } = (await measured(path, ...flags)).cases[0];
    expect(512 * sectors()[6]).toBeGreaterThanOrEqual(metrics.write_bytes.value);
    // A starved thread may drop pages too late, and then the read figures must be left out.
    const fetchedShare = (512 * sectors()[2]) / metrics.read_bytes.value;
    expect(metrics.read_gib_per_s === undefined || fetchedShare >= 0.9).toBe(true);
    expect(metrics.verified_percent.value).toBe(100);

    // The node engine cannot drop a file from the page cache.
    const { cases, warnings } = await measured(path, ...flags, "--engine=node");
    expect([cases[0].metrics.read_gib_per_s, cases[0].settings.pageCacheBypassed]).toEqual([
      undefined,
      false,
    ]);
    expect(warnings.map(({ message }) => message).join()).toContain(
      "their speed was memory's, so it is left out",
    );
    expect(readdirSync(path)).toEqual(["lost+found"]);
  });

  test("direct I/O that FUSE accepts is not taken at its word", async () => {
    const { point } = await fuseMount();
    const { stdout, exitCode } = await run("/", "--path", point, ...quick, "--engine=threads", "--strict");
    expect([exitCode, stdout]).toEqual([3, expect.stringContaining("page cache not known to be bypassed")]);
  });

  test("an overlay bypasses the cache on a disk, and not on memory", async () => {
    const bypasses = async (base) => {
      const layers = ["lower", "upper", "work"].map(
        (name) => `${name}dir=${mkdirSync(join(base, name), { recursive: true })}`,
      );
      const { cases } = await measured(mount("-t", "overlay", "-o", layers.join(), "none"), ...quick);
      return cases[0].settings.pageCacheBypassed;
    };
    expect([await bypasses(ext4()), await bypasses(mount("-t", "tmpfs", "none"))]).toEqual([true, false]);
  });

  test("a store on a full disk neither grows nor confirms a key that it could not record", async () => {
    const point = ext4();
    const options = {
      path: join(point, "store"),
      sizeBytes: 2 ** 23,
      pageBytes: 4096,
      dtype: "bf16",
      preallocate: true,
    };
    await (await openPageStore(options)).close();
    await expect(openPageStore({ ...options, sizeBytes: 2 ** 30 })).rejects.toMatchObject({
      code: "insufficient-space",
    });
    const store = await openPageStore(options);
    for (let bytes = 2 ** 26; bytes >= 4096; bytes /= 2)
      spawnSync("fallocate", ["-l", String(bytes), join(point, `filler-${bytes}`)]);
    const set = async () => (await store.batchSet(["a"], [Buffer.alloc(4096)]))[0].error?.code;
    expect([await set(), await set(), store.keyCount]).toEqual(["disk-full", "disk-full", 0]);
    await expect(store.close()).rejects.toMatchObject({ code: "disk-full" });
  });

  test.each(["tmpfs", "ramfs"])("%s is declared to be memory, and refused under --direct", async (type) => {
    const path = mount("-t", type, "none");
    const { cases, warnings } = await measured(path, ...quick);
    expect(cases[0].settings).toMatchObject({ engine: "threads", pageCacheBypassed: false });
    expect(warnings[0].message).toContain(`${type} keeps its files in memory`);
    expect(ending(await run(path, ...quick, "--direct"))).toMatch(/^2 .*--direct/);
  });

  test("auto picks usrbio on a mount of 3FS's type, and says why when it cannot", async () => {
    const { point } = await fuseMount();
    mkdirSync(join(point, "kv"));
    const picked = await measured(join(point, "kv"), ...quick, "--usrbio-library", usrbioLibrary);
    expect([picked.environment.mount.type, picked.cases[0].settings.engine]).toEqual([
      "fuse.hf3fs",
      "usrbio",
    ]);
    const { cases, warnings } = await measured(point, ...quick, "--no-direct");
    expect(cases[0].settings.engine).toBe("threads");
    expect(warnings[0].message).toContain("libhf3fs_api_shared.so");
  });

  test.each([
    ["io_uring", "slots"],
    ["threads", "slots"],
    ["node", "slots"],
    ["threads", "files"],
  ])("%s with %s exits 1 when the mount hangs, and names the file it left", async (engine, layout) => {
    const { point, daemon } = await fuseMount();
    const { finished, waitFor } = launch(
      "/",
      ...endless,
      "--path",
      point,
      "--no-direct",
      "--timeout=4",
      `--layout=${layout}`,
      "--engine",
      engine,
    );
    await waitFor(/reading and writing/);
    daemon.kill("SIGSTOP");
    const result = await finished;
    expect(ending(result)).toMatch(/^1 error: cannot .*no answer in 4 s; the mount or device may be hung/);
    expect(result.stderr).toContain(`cannot remove the scratch file ${point}/llmkit-bench-`);
  });

  test("a mount that is hung from the start is named", async () => {
    const { point, daemon } = await fuseMount();
    daemon.kill("SIGSTOP");
    expect(ending(await run("/", "--path", join(point, "x"), "--timeout=1"))).toMatch(
      /^1 .*no answer in 1 s.*--timeout/,
    );
  });
});
