import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { scratchFolder } from "../../../test/scratch.js";
import { type JoinOptions, joinRanks, type Team } from "../src/join.js";

export async function listening(): Promise<{
  at: { host: string; port: number };
  close(): Promise<unknown>;
}> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const at = { host: "127.0.0.1", port: (server.address() as AddressInfo).port };
  return { at, close: () => once(server.close(), "close") };
}

export const places = {
  "a folder": async () => ({ folder: scratchFolder() }),
  TCP: async () => {
    const { at, close } = await listening();
    await close();
    return at;
  },
};

export function join(
  at: JoinOptions["at"],
  rank: number,
  size: number,
  more: Partial<JoinOptions> = {},
): Promise<Team> {
  return joinRanks({ at, place: { rank, size, launcher: "flags" }, host: `node${rank}`, ...more });
}

export const failures = (all: Promise<unknown>[]) =>
  Promise.all(all.map((each) => each.then(String, (error) => error.message)));
