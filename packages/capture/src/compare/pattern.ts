/** Whether a rule's pattern matches a name. `*` stands for any text, and nothing else is special. */
export function matches(pattern: string, text: string): boolean {
  const [prefix, ...middleParts] = pattern.split("*");
  const suffix = middleParts.pop();
  if (suffix === undefined) return pattern === text;
  if (!text.startsWith(prefix) || !text.endsWith(suffix)) return false;
  let offset = prefix.length;
  for (const part of middleParts) {
    const found = text.indexOf(part, offset);
    if (found < 0) return false;
    offset = found + part.length;
  }
  return offset <= text.length - suffix.length;
}
