// Findings as Markdown, for the terminal and for docs/performance.md alike.
import type { Comparison, Listing, Spread } from './figures.js';

export interface Report {
  machine: string;
  comparisons: Comparison[];
  listings: Listing[];
}

const number = (value: number): string =>
  value.toLocaleString(
    'en-US',
    Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );

export const times = (ratio: number): string => `${ratio.toFixed(ratio < 0.1 ? 3 : 2)}×`;

export const isMet = ({ ratio, target = Infinity }: Comparison): boolean => ratio <= target;

function withSpread({ median, low, high }: Spread): string {
  return number(low) === number(high) ? number(median) : `${number(median)} (${number(low)}–${number(high)})`;
}

function cell(value: unknown): string {
  if (typeof value === 'number') return number(value);
  return value instanceof Object && 'median' in value ? withSpread(value as Spread) : String(value ?? '');
}

function table(rows: object[]): string {
  const names = [...new Set(rows.flatMap(Object.keys))];
  const heading = (name: string): string =>
    /^[a-z]/.test(name)
      ? name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replace('dynamo db', 'DynamoDB')
      : name;
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const body = rows.map((row) => line(names.map((name) => cell((row as Record<string, unknown>)[name]))));
  return [line(names.map(heading)), line(names.map(() => '---')), ...body].join('\n');
}

export function toMarkdown({ machine, comparisons, listings }: Report): string {
  const rows = comparisons.map((each) => ({
    Measure: each.measure,
    Unit: each.unit,
    Stock: each.stock,
    Onceflow: each.onceflow,
    Ratio: times(each.ratio),
    Target: each.target === undefined ? '' : `≤ ${each.target}×, ${isMet(each) ? 'met' : '**missed**'}`,
  }));
  const sections = listings.map(({ title, rows }) => `### ${title}\n\n${table(rows)}`);
  return [...(rows.length > 0 ? [table(rows)] : []), `Measured on ${machine}.`, ...sections].join('\n\n');
}
