/** Returns a variable of the environment, where the runtime has Node's `process`. */
export function environment(name: string): string | undefined {
  return globalThis.process?.env?.[name];
}
