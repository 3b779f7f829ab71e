export interface Spread {
  median: number;
  /** The first and third quartiles. */
  low: number;
  high: number;
  samples: number;
}

/** One line of the comparison. */
export interface Comparison {
  measure: string;
  unit: string;
  stock: Spread;
  onceflow: Spread;
  /** Of the medians. */
  ratio: number;
  /** The greatest ratio that is aimed at. A line without one gives context. */
  target?: number;
}

/** Figures that have no counterpart in stock Powertools, or that explain a comparison. */
export interface Listing {
  title: string;
  rows: object[];
}

export interface Findings {
  comparisons?: Comparison[];
  listings?: Listing[];
}

let share = 1;

/** Makes every later benchmark this percentage of its size, for a quick look. */
export function shrinkTo(percent: number): void {
  share = percent / 100;
}

export const sized = (count: number): number => Math.ceil(count * share);

export function spreadOf(samples: readonly number[]): Spread {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (part: number, round = Math.round): number => sorted[round(part * (sorted.length - 1))] as number;
  // Outwards, so that few samples show their whole range.
  return { median: at(0.5), low: at(0.25, Math.floor), high: at(0.75, Math.ceil), samples: sorted.length };
}

export function compare<Sample>(
  line: Pick<Comparison, 'measure' | 'unit' | 'target'>,
  samples: { stock: Sample[]; onceflow: Sample[] },
  figureOf: (sample: Sample) => number,
): Comparison {
  const stock = spreadOf(samples.stock.map(figureOf));
  const onceflow = spreadOf(samples.onceflow.map(figureOf));
  return { ...line, stock, onceflow, ratio: onceflow.median / stock.median };
}

/** Lets the sides take turns, with another one first in each round, so that a busy moment favours none. */
export async function interleave<Side extends string, Sample>(
  sides: readonly Side[],
  { rounds, warmUp = 0 }: { rounds: number; warmUp?: number },
  sample: (side: Side, round: number) => Promise<Sample>,
): Promise<Record<Side, Sample[]>> {
  const samples = Object.fromEntries(sides.map((side) => [side, [] as Sample[]])) as Record<Side, Sample[]>;
  const first = sized(warmUp);
  for (let round = 0; round < first + sized(rounds); round++) {
    for (const [index] of sides.entries()) {
      const side = sides[(index + round) % sides.length] as Side;
      const taken = await sample(side, round);
      if (round >= first) samples[side].push(taken);
    }
  }
  return samples;
}

export const SIDES = ['stock', 'onceflow'] as const;
export type Side = (typeof SIDES)[number];
