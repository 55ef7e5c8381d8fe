import type { ConfigKeys } from "./config-keys.js";
import type { KvDtype } from "./option-table.js";
import type { ActivationDtype } from "./shape.js";

/** The spellings that configs use, without a leading `torch.`. */
const DTYPES = new Map<string, ActivationDtype>([
  ["float32", "fp32"],
  ["float", "fp32"],
  ["fp32", "fp32"],
  ["bfloat16", "bf16"],
  ["bf16", "bf16"],
  ["float16", "fp16"],
  ["half", "fp16"],
  ["fp16", "fp16"],
]);

export function readDtype(keys: ConfigKeys, names: string[]): ActivationDtype | undefined {
  const text = keys.text(names);
  if (text === undefined || text === "auto") return undefined;
  const dtype = DTYPES.get(text.replace(/^torch\./, ""));
  if (!dtype) throw keys.invalid(names, "float32, bfloat16 or float16");
  return dtype;
}

/** The bytes of one value. */
export const DTYPE_BYTES: Record<KvDtype, number> = { fp32: 4, bf16: 2, fp16: 2, fp8: 1 };
