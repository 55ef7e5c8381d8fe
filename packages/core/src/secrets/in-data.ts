// Finds secrets in JSON data by the names of its fields.
import { isObject } from "../json.js";
import { classifyName, isCredentialName, isHarmlessHeader, takesHeaders } from "./names.js";
import { isCount, isPlaceholder, MASK } from "./values.js";

export interface Visitor {
  /** Gets each value that stands under a credential's name, or is a header's. */
  secret(value: string, presumed: boolean): void;
  /** Gets every other string, and returns what the copy holds in its role. */
  text(value: string): string;
}

/** What the names above a value make of it: nothing secret, a credential, or a header's value. */
type FieldRole = "open" | "credential" | "header";

/** The fields that hold an entry's value, or its two values in a comparison. */
const ENTRY_VALUES = ["value", "base", "new"];

/** A copy of JSON data in which each secret field's value is masked. */
export function mapData(data: unknown, visitor: Visitor): unknown {
  return visit(data, "", "open", visitor);
}

function visit(value: unknown, field: string, role: FieldRole, visitor: Visitor): unknown {
  if (Array.isArray(value)) return value.map((item) => visit(item, field, role, visitor));
  if (isObject(value) && !("toJSON" in value)) {
    const entries = Object.entries(value).map(([name, item]) => {
      // A JSON schema describes a field such as "key" or "password", and holds no value for it.
      const isSchema = field === "properties" && isObject(item) && "type" in item;
      const itemRole = isSchema ? role : roleOf(effectiveName(name, value), field, role);
      return [name, visit(item, name, itemRole, visitor)];
    });
    return Object.fromEntries(entries);
  }
  if (typeof value === "number" && role === "credential" && isNumericSecret(field, value)) {
    visitor.secret(String(value), false);
    return MASK;
  }
  if (typeof value !== "string") return value;
  if (role === "open" || isPlaceholder(value) || (role === "credential" && isSetting(field, value))) {
    return visitor.text(value);
  }
  visitor.secret(value, role === "header");
  return MASK;
}

/** In an entry such as { key: "api_key", value: "…" }, `key` is no credential, but the name of what is beside it. */
function effectiveName(name: string, holder: Record<string, unknown>): string {
  if (typeof holder.key !== "string" || !ENTRY_VALUES.some((field) => field in holder)) return name;
  if (name === "key") return "";
  return ENTRY_VALUES.includes(name) ? holder.key : name;
}

function roleOf(name: string, parent: string, parentRole: FieldRole): FieldRole {
  if (parentRole === "credential" || isCredentialName(name)) return "credential";
  if (parentRole === "header" || (takesHeaders(parent) && !isHarmlessHeader(name))) return "header";
  return "open";
}

/** A doubtful name of several words, such as bytesOfToken, holds a figure, and "keys" holds a count. */
function isNumericSecret(field: string, value: number): boolean {
  if (!Number.isInteger(value)) return false;
  if (classifyName(field) === "certain") return true;
  return /^[a-z]+$/.test(field) && field !== "keys" && !isCount(String(value));
}

function isSetting(field: string, value: string): boolean {
  return /^keys?$/.test(field) && isCount(value);
}
