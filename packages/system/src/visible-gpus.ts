// Works out which GPUs CUDA shows a program. The rules for CUDA_VISIBLE_DEVICES are those of CUDA's guide, and where it
// is silent, those that test/visible-gpus.gpu.test.ts finds in the driver.
import type { SpawnOptions } from "@llmkit/core";
import { type Gpu, listGpus, nvidiaSmi } from "./gpus.js";

// The two kinds of line in the output of `nvidia-smi -L`. A card's slices follow the card.
const CARD_LINE = /^GPU (\d+): .*\(UUID: (\S+)\)/;
const SLICE_LINE = /^\s+MIG (\S*?(\d+)gb\S*) +Device +\d+: \(UUID: (\S+)\)/;
/** A profile such as `1g.10gb` rounds its slice's memory. Read as decimal GB, it is within about 5%. */
const PROFILE_GB = 1e9;
/** The driver reads the digits of a card's UUID in either case, and ignores what follows them. */
const UUID_ENTRY = /^(GPU-[\da-fA-F][\da-fA-F-]*|MIG-\S+)/;

/** A UUID names one machine's hardware, so it stays out of `Gpu`, which results hold. */
interface Device {
  gpu: Gpu;
  uuid?: string;
}

interface Card extends Device {
  slices: Device[];
}

/** The GPUs that CUDA shows a program with this added environment, in its order. */
export async function findVisibleGpus(env: SpawnOptions["env"] = {}): Promise<Gpu[]> {
  const gpus = await listGpus();
  if (gpus.length === 0) return [];
  const { CUDA_VISIBLE_DEVICES: list } = { ...process.env, ...env };
  return selectGpus(gpus, await nvidiaSmi(["-L"]), list);
}

/**
 * The variables to add so that CUDA numbers the GPUs as nvidia-smi does. By itself CUDA numbers unlike GPUs by its guess
 * at their speed, so its GPU 0 would not be the one that llmkit describes. An order that the user set is kept.
 */
export async function gpuOrderEnv(env?: SpawnOptions["env"]): Promise<Record<string, string>> {
  const { CUDA_DEVICE_ORDER } = { ...process.env, ...env };
  if (CUDA_DEVICE_ORDER !== undefined) return {};
  const names = new Set((await listGpus()).map(({ name }) => name));
  return names.size > 1 ? { CUDA_DEVICE_ORDER: "PCI_BUS_ID" } : {};
}

/** `listing` is the output of `nvidia-smi -L`, and `list` the value of CUDA_VISIBLE_DEVICES. */
export function selectGpus(gpus: readonly Gpu[], listing: string, list: string | undefined): Gpu[] {
  const cards = cardsOf(gpus, listing);
  if (list === undefined) return cards.map(usablePart);
  // The first entry decides whether the list holds UUIDs or indexes.
  const findGpu = UUID_ENTRY.test(list) ? findByUuid : findByIndex;
  const selected: Gpu[] = [];
  for (const entry of list.split(",")) {
    const gpu = findGpu(cards, entry);
    // CUDA ends the list at the first entry that names no device, and refuses a list that names one twice.
    if (!gpu) break;
    if (selected.includes(gpu)) return [];
    selected.push(gpu);
  }
  return selected;
}

/** Like the driver, this reads the number that the entry starts with. */
function findByIndex(cards: Card[], entry: string): Gpu | undefined {
  const index = Number.parseInt(entry, 10);
  const card = cards.find(({ gpu }) => gpu.index === index);
  return card && usablePart(card);
}

/** An entry needs only as much of a UUID as tells it from the others. */
function findByUuid(cards: Card[], entry: string): Gpu | undefined {
  const start = UUID_ENTRY.exec(entry)?.[0].toLowerCase();
  if (start === undefined) return undefined;
  const isNamed = ({ uuid = "" }: Device): boolean => uuid.toLowerCase().startsWith(start);
  const namedCards = cards.filter(isNamed);
  const namedSlices = cards.flatMap(({ slices }) => slices).filter(isNamed);
  const named = [...namedCards.map(usablePart), ...namedSlices.map(({ gpu }) => gpu)];
  return named.length === 1 ? named[0] : undefined;
}

/** Of a card under MIG, a program gets the first slice. */
function usablePart({ gpu, slices }: Card): Gpu {
  return slices[0]?.gpu ?? gpu;
}

function cardsOf(gpus: readonly Gpu[], listing: string): Card[] {
  const cards = gpus.map((gpu): Card => ({ gpu, slices: [] }));
  let card: Card | undefined;
  for (const line of listing.split("\n")) {
    const cardMatch = CARD_LINE.exec(line);
    const sliceMatch = SLICE_LINE.exec(line);
    if (cardMatch) {
      const [, index, uuid] = cardMatch;
      card = cards.find(({ gpu }) => gpu.index === Number(index));
      if (card) card.uuid = uuid;
    } else if (sliceMatch && card) {
      const [, profile, gb, uuid] = sliceMatch;
      const name = `${card.gpu.name} MIG ${profile}`;
      card.slices.push({
        uuid,
        gpu: { ...card.gpu, name, memoryBytes: Number(gb) * PROFILE_GB, isSlice: true },
      });
    }
  }
  return cards;
}
