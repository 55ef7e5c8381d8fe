// JSON.parse rounds an integer of more than 53 bits, which would make unlike 64-bit hashes equal. Such hashes are put
// in quotes first, since a hash may as well be text.

/** Every integer of up to 15 digits is exact. */
const LONG_INTEGER = /-?\d{16,}/g;
const INTEGER_LIST = /^\s*\[[\d\s,-]*\]\s*$/;
const HASH_IDS_FIELD = /("hash[\s_-]?ids"\s*:)(\s*\[[\d\s,-]*\])/gi;

/** `list` is the JSON of a list. One that holds anything but integers is given back as it is. */
export function quoteLongIntegers(list: string): string {
  if (!INTEGER_LIST.test(list)) return list;
  return list.replace(LONG_INTEGER, (digits) =>
    Number.isSafeInteger(Number(digits)) ? digits : `"${digits}"`,
  );
}

/** `row` is the JSON of a row. */
export function quoteLongHashes(row: string): string {
  // Most traces have no long number at all, and this test is the quicker.
  if (row.search(LONG_INTEGER) < 0) return row;
  return row.replace(HASH_IDS_FIELD, (_, name: string, list: string) => name + quoteLongIntegers(list));
}
