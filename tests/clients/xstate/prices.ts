export enum Size {
  Small = "small",
  Large = "large",
}

export const LIMITS = { lines: 3, patience: 2 * 1000 } as const;

export function totalOf(lines: { cents: number; count: number }[]): number {
  let total = 0;
  for (const { cents, count } of lines) total += cents * count;
  return total;
}
