export function parsed(text: string): any {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON has no bigint, and would turn a floor of NaN into null, which means no floor. */
export function spelt(_key: string, value: unknown): unknown {
  const unwritable = typeof value === "bigint" || (typeof value === "number" && !isFinite(value));
  return unwritable ? `${value}` : value;
}
