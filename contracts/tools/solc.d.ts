// The compiler's package ships no types.
declare module "solc" {
  export function version(): string;
  export function compile(input: string): string;
}
