// Starts ggml's layer on each of its paths.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compile, usableCpus } from "@llmkit/system";
import { type LineProcess, startLineProcess } from "../../test/line-process.js";
import { ggmlFolder } from "../../test/peers.js";

const program = join(ggmlFolder, "layer");

/** Only the K-quants have tiled kernels, which ggml takes unless this variable forbids them. */
const paths = [
  { name: "ggml plain", buffer: "plain", tiled: "0", takes: /./ },
  { name: "ggml tiled", buffer: "plain", tiled: "1", takes: /_k$/ },
  { name: "ggml repacked", buffer: "repacked", tiled: "0", takes: /./ },
];

export function buildGgmlLayer(): Promise<void> {
  const libraries = join(ggmlFolder, "lib");
  return compile({
    folder: fileURLToPath(new URL(".", import.meta.url)),
    sources: [{ file: "ggml_layer.cc", flags: [`-I${join(ggmlFolder, "include")}`] }],
    output: program,
    // These come before the object file, so the linker must be told to keep them.
    flags: [`-L${libraries}`, `-Wl,-rpath,${libraries},--no-as-needed`, "-lggml-base", "-lggml-cpu"],
  });
}

/** A process for each path that ggml has for this type on this CPU, by the path's name. */
export async function startGgml(type: string): Promise<Record<string, LineProcess>> {
  const started: Record<string, LineProcess> = {};
  for (const { name, buffer, tiled } of paths.filter(({ takes }) => takes.test(type))) {
    const peer = startLineProcess("env", [
      `GGML_CPU_TILED_MM=${tiled}`,
      program,
      type,
      buffer,
      String(usableCpus()),
    ]);
    if ((await peer.ask("time 1 1")) === null) await peer.stop();
    else started[name] = peer;
  }
  return started;
}

export function ggmlContenders(
  peers: Record<string, LineProcess>,
  tokens: number,
  passes: number,
): Record<string, () => Promise<number>> {
  return Object.fromEntries(
    Object.entries(peers).map(([name, peer]) => [name, () => peer.ask<number>(`time ${tokens} ${passes}`)]),
  );
}

export async function stopAll(peers: Record<string, LineProcess>): Promise<void> {
  await Promise.all(Object.values(peers).map((peer) => peer.stop()));
}
