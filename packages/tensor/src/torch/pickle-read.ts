// A pickle is a program for a stack machine. This runs the opcodes that `torch.save` uses for one tensor, but
// records each import and call as data in place of making it.
import { ByteReader } from "../byte-reader.js";
import { malformed, quote, type TensorError, unsupported } from "../error.js";
import { op } from "./opcodes.js";

/** What a pickle describes, as inert data: a call is recorded, never made. */
export type Pickled =
  | null
  | boolean
  | number
  | string
  | Pickled[]
  | Map<Pickled, Pickled>
  | { kind: "name"; name: string }
  | { kind: "call"; name: string; args: Pickled[] }
  | { kind: "persistent"; id: Pickled };

/** Parses the subset of pickle that a tensor needs. `checkName` sees each name as it appears, and may throw. */
export function readPickle(bytes: Uint8Array, checkName: (name: string) => void): Pickled {
  const reader = new ByteReader(bytes, "the pickle");
  const memo = new Map<number, Pickled>();
  const marks: number[] = [];
  const stack: Pickled[] = [];

  const pop = (count: number): Pickled[] => {
    if (stack.length - count < (marks.at(-1) ?? 0)) throw corrupt("it takes more values than it made");
    return stack.splice(stack.length - count);
  };
  const popToMark = (): Pickled[] => {
    const mark = marks.pop();
    if (mark === undefined) throw corrupt("a mark is missing");
    return stack.splice(mark);
  };
  const peek = (): Pickled => {
    if (stack.length === 0) throw corrupt("it takes more values than it made");
    return stack[stack.length - 1];
  };
  const recall = (key: number): Pickled => {
    const value = memo.get(key);
    if (value === undefined) throw corrupt("it recalls a value it never stored");
    return value;
  };
  const importName = ([module, member]: Pickled[]): Pickled => {
    if (typeof module !== "string" || typeof member !== "string") throw corrupt("a name is not text");
    checkName(`${module}.${member}`);
    return { kind: "name", name: `${module}.${member}` };
  };
  const setItems = (items: Pickled[]): void => {
    const target = peek();
    if (!(target instanceof Map)) throw unsupported("the pickle holds a container, not a tensor");
    for (let i = 0; i + 1 < items.length; i += 2) target.set(items[i], items[i + 1]);
  };

  // Each of these makes a value, which is pushed on the stack.
  const valueOpcodes: Record<number, () => Pickled> = {
    [op.NONE]: () => null,
    [op.NEWTRUE]: () => true,
    [op.NEWFALSE]: () => false,
    [op.BININT]: () => reader.int32(),
    [op.BININT1]: () => reader.uint(1),
    [op.BININT2]: () => reader.uint(2),
    [op.LONG1]: () => signedInteger(reader.bytes(reader.uint(1))),
    [op.BINUNICODE]: () => reader.text(reader.uint(4)),
    [op.SHORT_BINUNICODE]: () => reader.text(reader.uint(1)),
    [op.EMPTY_DICT]: () => new Map(),
    [op.EMPTY_TUPLE]: () => [],
    [op.TUPLE1]: () => pop(1),
    [op.TUPLE2]: () => pop(2),
    [op.TUPLE3]: () => pop(3),
    [op.TUPLE]: popToMark,
    [op.BINGET]: () => recall(reader.uint(1)),
    [op.LONG_BINGET]: () => recall(reader.uint(4)),
    [op.GLOBAL]: () => importName([reader.line(), reader.line()]),
    [op.STACK_GLOBAL]: () => importName(pop(2)),
    [op.BINPERSID]: () => ({ kind: "persistent", id: pop(1)[0] }),
    [op.REDUCE]: () => recordCall(pop(2)),
  };
  const otherOpcodes: Record<number, () => unknown> = {
    [op.PROTO]: () => reader.skip(1),
    [op.FRAME]: () => reader.skip(8),
    [op.MARK]: () => marks.push(stack.length),
    [op.BINPUT]: () => memo.set(reader.uint(1), peek()),
    [op.LONG_BINPUT]: () => memo.set(reader.uint(4), peek()),
    [op.MEMOIZE]: () => memo.set(memo.size, peek()),
    [op.SETITEM]: () => setItems(pop(2)),
    [op.SETITEMS]: () => setItems(popToMark()),
  };

  for (let code = reader.uint(1); code !== op.STOP; code = reader.uint(1)) {
    if (code in valueOpcodes) {
      stack.push(valueOpcodes[code]());
    } else if (code in otherOpcodes) {
      otherOpcodes[code]();
    } else {
      const opcode = `0x${code.toString(16).padStart(2, "0")}`;
      throw unsupported(`the pickle is not of one plain tensor: it uses opcode ${opcode}`);
    }
  }
  return pop(1)[0];
}

export function isKind<Kind extends "name" | "call" | "persistent">(
  value: Pickled | undefined,
  kind: Kind,
): value is Extract<Pickled, { kind: Kind }> {
  return typeof value === "object" && value !== null && "kind" in value && value.kind === kind;
}

function recordCall([callee, args]: Pickled[]): Pickled {
  if (!isKind(callee, "name")) throw corrupt("it calls something that is not a name");
  if (!Array.isArray(args)) throw corrupt(`the arguments of ${quote(callee.name)} are not a tuple`);
  return { kind: "call", name: callee.name, args };
}

/** Reads little-endian two's complement of any length. */
function signedInteger(bytes: Uint8Array): number {
  const unsigned = bytes.reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n);
  return Number(BigInt.asIntN(bytes.length * 8, unsigned));
}

function corrupt(problem: string): TensorError {
  return malformed(`the pickle is corrupt: ${problem}`);
}
