export function variable(name: string): string | undefined {
  try {
    return (globalThis as { process?: { env: Record<string, string> } }).process?.env[name];
  } catch {
    return undefined; // Deno, without the permission.
  }
}
