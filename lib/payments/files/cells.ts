// What every format is reduced to, before the rules for a payment apply.

export const REQUIRED_FIELDS = ['paymentId', 'customerId', 'amount', 'currency'] as const;
export const FIELDS = [...REQUIRED_FIELDS, 'description'] as const;
export type Field = (typeof FIELDS)[number];

/** A number of JSON or of a spreadsheet, as its digits were written. Its decimal mark is always a point. */
export interface NumberCell {
  digits: string;
  /** How a spreadsheet shows it, unless plainly. */
  format?: string;
}

/** A value that no field accepts. `unusable` completes "The amount is …". */
export interface UnusableCell {
  unusable: string;
}

export type Cell = string | NumberCell | UnusableCell;

export interface RawRow extends Partial<Record<Field, Cell | undefined>> {
  line: number;
  /** Its place in a JSON array, for when the line alone does not find it. */
  item?: number;
  /** The currency that the amount's column name gives, as in `Amount (EUR)`. */
  unit?: string | undefined;
  /** The amount and the next cell, if they may be one amount that was split at its comma. */
  split?: string | undefined;
  /** Why the row is rejected, whatever its cells hold. */
  fault?: string | undefined;
}

export interface Line {
  line: number;
  cells: (Cell | undefined)[];
  /** As written, where it matters which cells had quotes. */
  raw?: string | undefined;
}

export interface Header {
  line: number;
  /** With any unnamed columns at the end. */
  width: number;
  /** Empty for a column that has none. */
  names: string[];
  positions: [Field, number][];
  at: Partial<Record<Field, number>>;
  unit: string | undefined;
}

/** A file that has been recognised. */
export interface Sheet {
  rows: AsyncIterable<RawRow[]>;
  /** False if its encoding is one that had to be guessed. */
  unicode: boolean;
  /** The format itself suggests a decimal point: JSON, or cells separated by commas. */
  suggestsPoint: boolean;
  /** Only in delimited text, whose cells have no types. It is final once all rows are read. */
  delimited?: { readonly rulesOutSplits: boolean };
}

/** Why a value is not accepted. Returned, not thrown, since a file may hold a million of them. */
export class Fault {
  constructor(readonly reason: string) {}
}

const SHOWN_LENGTH = 60;

/** A user's text inside a message: bounded, and with nothing that a terminal would act on. */
export function shown(text: string): string {
  const start = text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH).toWellFormed()}…` : text;
  return `"${start.replace(/[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`)}"`;
}

const PLAIN = /^[\w(][ -~]*[!-~]$|^\w?$/;
const FORMULA_GUARD = /^="(.*)"$/s;
const APOSTROPHE_GUARD = /^'(?=[\d=+\-@])/;

/** Text without stray spaces, padding NULs, or the guards that keep a spreadsheet from converting it. */
export function unguarded(text: string): string {
  if (PLAIN.test(text)) return text;
  let end = text.length;
  while (end > 0 && (text[end - 1] === '\0' || text[end - 1] === ' ')) end--;
  const trimmed = text.slice(0, end).trim();
  return (FORMULA_GUARD.exec(trimmed)?.[1]?.replaceAll('""', '"') ?? trimmed.replace(APOSTROPHE_GUARD, '')).trim();
}

export const textOf = (cell: Cell | undefined): string => (typeof cell === 'string' ? unguarded(cell) : '');

/** A row's currency code, before it is checked. */
export const currencyOf = ({ currency, unit = '' }: RawRow): string => textOf(currency).toUpperCase() || unit;

export const isEmpty = (cell: Cell | undefined): boolean =>
  cell === undefined || (typeof cell === 'string' && unguarded(cell) === '');
