// Rows of cells under a header, as delimited text and spreadsheets both have them.
import { FileUnreadable } from '../../intake/index.js';
import { type Cell, currencyOf, type Header, isEmpty, type Line, type RawRow, shown, textOf } from './cells.js';
import type { Columns } from './columns.js';
import { isCurrency } from './currencies.js';
import { LIMITS } from './limits.js';
import { isAnchored, plainSplit, Splits, splitReason } from './split-amounts.js';

// The first is what a program writes on Windows when it adds its own carriage return.
export const LINE_ENDS = ['\r\r\n', '\r\n', '\n', '\r'];
export const LINE_END = new RegExp(LINE_ENDS.join('|'), 'g');

/** The header that these cells are, if they name every required field. */
export function asHeader({ line, cells }: Line, columns: Columns): Header | undefined {
  const matches = Array.from(cells, (cell) => columns.match(cell));
  if (columns.missing(matches).length > 0) return undefined;
  // `Amount (USD)` beside `Amount` is a conversion, and not the amount.
  const hasPlainAmount = matches.some(({ fields, unit }) => fields.includes('amount') && !unit);
  const header: Header = { line, width: cells.length, names: [], positions: [], at: {}, unit: undefined };
  for (const [index, { fields, unit }] of matches.entries()) {
    header.names.push(typeof cells[index] === 'object' ? '#' : textOf(cells[index]));
    if (unit && hasPlainAmount) continue;
    header.unit ??= unit;
    for (const field of fields) {
      if (header.at[field] !== undefined) {
        throw new FileUnreadable(`The header on line ${line} has two columns for ${field}. Rename or remove one.`);
      }
      header.at[field] = index;
      header.positions.push([field, index]);
    }
  }
  return header;
}

const MAX_NAMES_SHOWN = 25;

/** Says what the likeliest of these lines lacks to be the header. */
export function noHeader(candidates: readonly Line[], columns: Columns): FileUnreadable {
  const scored = candidates.map(({ line, cells }) => {
    const names = cells.filter((cell): cell is string => typeof cell === 'string' && /^[^\d]*\p{L}/u.test(cell));
    return { line, names, missing: columns.missing(cells.map((cell) => columns.match(cell))) };
  });
  const [best] = scored.sort((a, b) => a.missing.length - b.missing.length || b.names.length - a.names.length);
  if (!best) return new FileUnreadable('The file is empty.');
  const missing = best.missing.map((field) => columns.describe(field)).join(', ');
  const found = best.names.slice(0, MAX_NAMES_SHOWN).map(shown).join(', ');
  return new FileUnreadable(
    `No header in the first ${LIMITS.headerLine} lines: there is no column for ${missing}. ` +
      (found && `Line ${best.line} has ${found}. `) +
      'Add or rename the columns, or give a column map.',
  );
}

const hasDigit = (cell: Cell | undefined): boolean => typeof cell === 'object' || /\d/.test(cell ?? '');

/** In a row of units under the header, these would make every amount wrong. */
const OTHER_UNIT = /^\W*(?:in )?(?:cents?|ct|pence|minor|thousands?|millions?|k ?(?:\p{Sc}|EUR|USD)|TEUR)(?!\p{L})/iu;

export class Table {
  readonly splits = new Splits();

  constructor(
    private header: Header,
    private readonly columns: Columns,
    /** Absent in a spreadsheet, whose cells cannot slip into another column. */
    private readonly delimiter?: string,
  ) {}

  /** Titles are passed over, but a payment that sorting has moved above the header must not be. */
  above(lines: readonly Line[]): RawRow[] {
    return lines
      .map((line) => this.pick(line))
      .filter((row) => hasDigit(row.amount) && !isEmpty(row.paymentId) && !isEmpty(row.customerId))
      .filter((row) => isCurrency(currencyOf(row)))
      .map((row) => ({ ...row, fault: `The row stands above the header, which is on line ${this.header.line}.` }));
  }

  below(lines: readonly Line[]): RawRow[] {
    return lines.map((line) => (line.line > this.header.line ? this.row(line) : undefined)).filter((row) => !!row);
  }

  /** Nothing for an empty row, or for the header of a file that was appended to this one. */
  private row(line: Line): RawRow | undefined {
    const row = this.pick(line);
    if (!hasDigit(row.amount)) {
      if (line.cells.every(isEmpty)) return undefined;
      if (line.line === this.header.line + 1 && OTHER_UNIT.test(textOf(row.amount))) {
        const unit = shown(textOf(row.amount));
        throw new FileUnreadable(`Line ${line.line} says that amounts are in ${unit}. Write them in major units.`);
      }
      const header = asHeader(line, this.columns);
      if (header) {
        this.header = header;
        return undefined;
      }
    }
    if (this.delimiter) row.fault = this.misfit(line.cells as string[], this.delimiter);
    if (this.delimiter === ',') row.split = this.splits.inspect(line, row, this.header);
    return row;
  }

  private pick({ line, cells }: Line): RawRow {
    const row: RawRow = { line, unit: this.header.unit, fault: undefined, split: undefined, ...this.columns.fixed };
    for (const [field, index] of this.header.positions) row[field] = cells[index];
    return row;
  }

  /** Whether a stray or missing delimiter or quote may have moved a value into another column. */
  private misfit(cells: string[], delimiter: string): string | undefined {
    const { width, names } = this.header;
    const wrongCount = (): string =>
      `The row has ${cells.length} ${cells.length === 1 ? 'cell' : 'cells'}, but the header has ${width}.` +
      (cells.some(spansLines) ? ` It runs on through the next ${linesAfterFirst(cells)}. Is a quote left open?` : '') +
      (cells.length > width ? ` A value that holds ${shown(delimiter)} must be in quotes.` : '');

    if (cells.length > width && !cells.slice(width).every(isEmpty)) return wrongCount();
    if (cells.length < width && names.slice(cells.length).some(Boolean) && !isAnchored(this.header))
      return wrongCount();

    const split = delimiter === ',' && plainSplit(cells, this.header);
    if (split) return splitReason(split);
    if (!cells.some((cell, index) => holdsRows(cell, index, this.header, delimiter))) return undefined;
    return `A quote is left open, so this row runs on through the next ${linesAfterFirst(cells)}.`;
  }
}

const spansLines = (cell: string): boolean => cell.includes('\n') || cell.includes('\r');

function linesAfterFirst(cells: string[]): string {
  const count = cells.join().split(LINE_END).length - 1;
  return count === 1 ? 'line' : `${count} lines`;
}

/** A cell that an open quote has run on holds the end of its own row, and the start of a later one. */
function holdsRows(cell: string, index: number, { width, at }: Header, delimiter: string): boolean {
  if (!spansLines(cell)) return false;
  const [first = [], ...later] = cell.split(LINE_END).map((line) => line.split(delimiter));
  if (first.length < width - index || (later.at(-1) as string[]).length <= index) return false;
  // An address has as many commas, but no amount or currency in their places.
  const { amount = index, currency = index } = at;
  if (amount >= index || currency >= index) return true;
  return later.some(
    (cells) => isCurrency(textOf(cells[currency]).toUpperCase()) || /^[^\p{L}\d]*\d\P{L}*$/u.test(cells[amount] ?? ''),
  );
}
