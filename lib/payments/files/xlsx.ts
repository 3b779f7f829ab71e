import type { FileHandle } from 'node:fs/promises';
import { FileUnreadable } from '../../intake/index.js';
import { type Cell, type Header, isEmpty, type Line, type RawRow, type Sheet, shown } from './cells.js';
import type { Columns } from './columns.js';
import { LIMITS } from './limits.js';
import { asHeader, noHeader, Table } from './table.js';
import { damaged, openParts, type Parts, type XmlListener } from './xlsx-parts.js';
import { MAX_SHARED_LENGTH, readWorkbook, TextCollector, type Workbook } from './xlsx-workbook.js';

const MAX_COLUMNS = 16_384;
/** A spreadsheet keeps this many digits of a number. Any more in its file are the noise of binary fractions. */
const SIGNIFICANT_DIGITS = 15;
const ROW_DEPTH = 3;

/** The decimal number that a spreadsheet holds, such as 19.99 for 19.989999999999998. */
function numberCell(stored: string, format: string | undefined): Cell {
  const code = format?.replace(/"[^"]*"|\[[^\]]*\]|[\\_*].|general/gi, '') ?? '';
  if (/[dmyhs]/i.test(code) && !/[0#]/.test(code.replace(/s\.0+/i, ''))) return { unusable: 'a date or a time' };
  if (code.includes('%')) return { unusable: 'a percentage' };
  if (/^\d{1,15}$/.test(stored)) return format ? { digits: stored, format } : { digits: stored };

  const [, minus, whole, fraction = '', exponent = '0'] = /^(-?)(\d+)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(stored) ?? [];
  if (whole === undefined || stored.length > LIMITS.amountLength) return { unusable: 'not a number' };
  let units = (whole + fraction).replace(/^0+(?=\d)/, '');
  let decimals = fraction.length - Number(exponent);
  const excess = units.length - SIGNIFICANT_DIGITS;
  if (excess > decimals) {
    return { unusable: `a number of over ${SIGNIFICANT_DIGITS} digits, which a spreadsheet rounds. Enter it as text` };
  }
  if (excess > 0) {
    // A whole number of 15 digits is exact.
    const roundsUp = units.charAt(SIGNIFICANT_DIGITS) >= '5';
    units = units.slice(0, SIGNIFICANT_DIGITS);
    if (roundsUp) units = String(Number(units) + 1);
    decimals -= excess;
  }
  if (decimals > LIMITS.amountLength) return { unusable: 'too small a number' };
  const padded = (units + '0'.repeat(Math.max(0, -decimals))).padStart(decimals + 1, '0');
  const point = padded.length - Math.max(0, decimals);
  let end = padded.length;
  while (end > point && padded[end - 1] === '0') end--;
  const digits = minus + padded.slice(0, point) + (end > point ? `.${padded.slice(point, end)}` : '');
  return format ? { digits, format } : { digits };
}

function cellOf({ t: type, s: style }: Record<string, string>, value: string, workbook: Workbook): Cell {
  if (value === '') return '';
  switch (type) {
    case 's': {
      const text = workbook.sharedText.at(Number(value));
      if (text === undefined) throw damaged('a cell refers to text that is missing');
      return text.length > MAX_SHARED_LENGTH ? { unusable: 'too long' } : text;
    }
    case 'str':
    case 'inlineStr':
      return value;
    case 'b':
      return { unusable: 'TRUE or FALSE' };
    case 'd':
      return { unusable: 'a date or a time' };
    case 'e':
      return { unusable: `the spreadsheet error ${shown(value)}` };
    default:
      return numberCell(value.trim(), workbook.formats[Number(style ?? 0)]);
  }
}

/** 0 for `A7`, and 26 for `AA7`. */
function columnOf(reference: string): number {
  let column = 0;
  for (let index = 0; reference.charCodeAt(index) >= 65; index++)
    column = column * 26 + (reference.charCodeAt(index) & 31);
  return column - 1;
}

async function* linesOf(parts: Parts, path: string, workbook: Workbook): AsyncIterable<Line[]> {
  let lines: Line[] = [];
  let current: Line = { line: 0, cells: [] };
  let attributes: Record<string, string> = {};
  let column = -1;
  let hasFormula = false;
  const collector = new TextCollector();
  const listener: XmlListener = {
    open(name, readAttributes) {
      collector.open(name);
      if (name === 'f') hasFormula = true;
      if (name === 'row') [current, column] = [{ line: Number(readAttributes().r) || current.line + 1, cells: [] }, -1];
      if (name === 'c') [attributes, hasFormula] = [readAttributes(), false];
    },
    text: (text) => collector.text(text),
    close(name) {
      collector.close(name);
      if (name === 'row' && current.cells.length > 0) lines.push(current);
      if (name !== 'c') return;
      column = attributes.r ? columnOf(attributes.r) : column + 1;
      if (column < 0 || column >= MAX_COLUMNS) throw damaged('a cell lies outside the sheet');
      const cell = cellOf(attributes, collector.take(), workbook);
      if (cell !== '') current.cells[column] = cell;
      else if (hasFormula && attributes.t !== 'str')
        current.cells[column] = { unusable: 'a formula with no saved result' };
    },
  };
  for await (const _ of parts.stream(path, LIMITS.sheetBytes, listener, ROW_DEPTH)) {
    yield lines;
    lines = [];
  }
}

/** A sheet's header, if it has one, and the rows before it. */
async function findHeader(
  batches: AsyncIterable<Line[]>,
  columns: Columns,
): Promise<{ header?: Header; above: Line[] }> {
  const above: Line[] = [];
  for await (const lines of batches) {
    for (const line of lines) {
      if (line.line > LIMITS.headerLine || above.length >= LIMITS.headerLine) return { above };
      const header = asHeader(line, columns);
      if (header) return { header, above };
      if (!line.cells.every(isEmpty)) above.push(line);
    }
  }
  return { above };
}

export async function xlsxSheet(file: FileHandle, size: number, columns: Columns): Promise<Sheet> {
  const parts = await openParts(file, size);
  const workbook = await readWorkbook(parts);
  const sheets = [];
  for (const sheet of workbook.sheets) {
    sheets.push({ ...sheet, ...(await findHeader(linesOf(parts, sheet.path, workbook), columns)) });
  }
  const [chosen, ...others] = sheets.filter(({ header }) => header);
  if (!chosen?.header) {
    const tried = sheets.flatMap(({ above }) => above);
    throw noHeader(tried, columns);
  }
  if (others.length > 0) {
    const names = [chosen, ...others].map(({ name }) => shown(name)).join(', ');
    throw new FileUnreadable(`Several sheets hold payments: ${names}. Keep one, or hide the others.`);
  }

  const { header, above, path } = chosen;
  async function* rows(): AsyncIterable<RawRow[]> {
    const table = new Table(header, columns);
    yield table.above(above);
    for await (const lines of linesOf(parts, path, workbook)) yield table.below(lines);
  }
  return { rows: rows(), unicode: true, suggestsPoint: false };
}
