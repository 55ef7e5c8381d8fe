import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { recordedNvidiaSmi } from "../../../test/recorded.js";
import { scratchFolder } from "../../../test/scratch.js";
import { fake, launched } from "../test/fake.js";
import { watchGpuMemory } from "./gpu-memory.js";

afterEach(() => vi.unstubAllEnvs());

// Each call takes the next line of its query's file, and the last line repeats. A semicolon parts the rows.
const STAND_IN = `#!/bin/sh
case $1 in
  *driver*) printf '0, 580.1, 24000, L4\\n1, 580.1, 24000, L4\\n'; exit ;;
  --query-gpu=memory.used) file=$0.gpus ;;
  --query-compute-apps=pid,used_memory) file=$0.apps ;;
  *) exit 2 ;;
esac
case $2 in --id=0) rows=1p ;; --id=1) rows=2p ;; *) rows=p ;; esac
head -n 1 "$file" | tr ';' '\\n' | sed -n $rows
if [ "$(wc -l <"$file")" -gt 1 ]; then tail -n +2 "$file" >"$file.new" && mv "$file.new" "$file"; fi
`;

function standIn(gpus: string, script = STAND_IN) {
  const folder = scratchFolder({ "nvidia-smi": script });
  const path = join(folder, "nvidia-smi");
  chmodSync(path, 0o755);
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  const answer = (query, ...lines) => writeFileSync(`${path}.${query}`, `${lines.join("\n")}\n`);
  answer("gpus", gpus);
  answer("apps", "");
  return { answer, left: (query) => readFileSync(`${path}.${query}`, "utf8") };
}

test("stop waits until the memory in use is back, where no process ids show", async () => {
  const smi = standIn("500;0");
  const server = await launched(fake());
  smi.answer("gpus", "500;20000", "500;9000", "520;4", "unread");
  await server.stop();
  expect(smi.left("gpus")).toBe("unread\n");
});

test("stop waits until the server's processes are off the list, where no total shows", async () => {
  const smi = standIn("[N/A]");
  const server = await launched(fake());
  smi.answer("apps", `${server.pid}, [N/A]`, `${server.pid}, 100`, "", "unread");
  await server.stop();
  expect(smi.left("apps")).toBe("unread\n");
});

test("memory that another process has taken meanwhile is not waited for", async () => {
  const smi = standIn("500");
  const server = await launched(fake({}, { releaseTimeoutMs: 0 }));
  smi.answer("gpus", "8500");
  smi.answer("apps", `${process.pid}, 8000`);
  expect((await server.stop()).signal).toBe("SIGTERM");
});

test.each([
  [{ gpuCount: 1 }, "500;8500"],
  [{ env: { CUDA_VISIBLE_DEVICES: "1" } }, "8500;500"],
])("with %j, an unseen neighbour on another GPU is not waited for", async (options, used) => {
  const smi = standIn("500;500");
  const base = fake({}, { releaseTimeoutMs: 0 });
  const server = await launched({ ...base, ...options, env: { ...base.env, ...options.env } });
  smi.answer("gpus", used);
  expect((await server.stop()).signal).toBe("SIGTERM");
});

test("memory that stays in use is reported", async () => {
  const smi = standIn("500");
  const server = await launched(fake({}, { releaseTimeoutMs: 100 }));
  smi.answer("gpus", "8500");
  await expect(server.stop()).rejects.toMatchObject({
    code: "not-released",
    message: expect.stringContaining("GPU memory"),
  });
});

test("an nvidia-smi that fails is ignored", async () => {
  standIn("", "#!/bin/sh\necho 'no driver'; exit 9");
  expect((await (await launched(fake())).stop()).signal).toBe("SIGTERM");
});

test("a real H200's memory is not free while it is in use, though no process is listed", async () => {
  const idle = recordedNvidiaSmi({ "--query-gpu=memory.used --id=0 --format=csv,noheader,nounits": "0\n" });
  vi.stubEnv("PATH", idle);
  const isFree = await watchGpuMemory({ env: { CUDA_VISIBLE_DEVICES: "0" } });

  vi.stubEnv("PATH", recordedNvidiaSmi());
  expect(await isFree(new Set())).toBe(false);
  vi.stubEnv("PATH", idle);
  expect(await isFree(new Set())).toBe(true);
});
