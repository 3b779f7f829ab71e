import { finished } from 'node:stream/promises';
import { type Options, Parser } from 'csv-parse';
import { parse as parseAll } from 'csv-parse/sync';
import { FileUnreadable } from '../../intake/index.js';
import { type Header, isEmpty, type Line, type RawRow, type Sheet } from './cells.js';
import type { Columns } from './columns.js';
import { checkRowCount } from './count.js';
import { LIMITS } from './limits.js';
import { canHideSplit } from './split-amounts.js';
import { asHeader, LINE_END, LINE_ENDS, noHeader, Table } from './table.js';
import { rowLengthGuard, type Text } from './text.js';

const DELIMITERS = [',', ';', '\t', '|'];

const dialect = (delimiter: string): Options => ({
  delimiter,
  record_delimiter: LINE_ENDS,
  // For `a, "b"`, `="001"` and `27" screen`. What this lets through by mistake, `Table` rejects.
  ltrim: true,
  relax_quotes: true,
  relax_column_count: true,
});

/** The parser leaves the quotes on a cell that has spaces after them. */
const unquoted = (cell: string): string => (cell[0] === '"' ? (/^"(.*)"\s+$/s.exec(cell)?.[1] ?? cell) : cell);

function linesIn(cells: readonly string[]): number {
  let count = 1;
  for (const cell of cells) if (cell.includes('\n') || cell.includes('\r')) count += cell.match(LINE_END)?.length ?? 0;
  return count;
}

/** Takes each record as it is pushed, when the line count is still its own. `on_record` would add half to the time. */
class LineParser extends Parser {
  readonly lines: Line[] = [];
  private filledLines = 0;

  constructor(
    delimiter: string,
    private readonly firstLine: number,
    raw: boolean,
  ) {
    super({ ...dialect(delimiter), skip_empty_lines: true, raw });
  }

  get nextLine(): number {
    return this.firstLine + this.filledLines + this.info.empty_lines;
  }

  override push(parsed: string[] | { record: string[]; raw: string } | null): boolean {
    if (!parsed) return super.push(null);
    const { record, raw } = Array.isArray(parsed) ? { record: parsed, raw: undefined } : parsed;
    // The parser slowly builds an error for each record of another width than its first, so each is made its first.
    (this.info as { records: number }).records = 0;
    const cells = record.map(unquoted);
    this.lines.push({ line: this.nextLine, cells, raw });
    this.filledLines += linesIn(cells);
    return true;
  }
}

/** The records of delimited text, each with the line on which it starts. */
export async function* readRecords(
  chunks: AsyncIterable<string> | Iterable<string>,
  delimiter: string,
  firstLine = 1,
  raw = false,
): AsyncIterable<Line[]> {
  const parser = new LineParser(delimiter, firstLine, raw);
  const failure = finished(parser.resume()).catch((error: Error & { code?: string }) => error);
  const guard = rowLengthGuard();
  for await (const chunk of chunks) {
    const before = parser.nextLine;
    if (await new Promise((resolve) => parser.write(chunk, resolve))) break;
    guard(chunk.length, parser.nextLine - before, before);
    checkRowCount(parser.nextLine - firstLine - 1);
    yield parser.lines.splice(0);
  }
  parser.end();
  const error = await failure;
  if (error) {
    const cause =
      error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'opens a quote that is never closed' : 'has a misplaced quote';
    throw new FileUnreadable(`The row at line ${parser.nextLine} ${cause}. Is the file complete?`);
  }
  yield parser.lines;
}

interface Layout {
  delimiter: string;
  header: Header;
  /** Where the rows below the header start. */
  offset: number;
  firstLine: number;
  above: Line[];
}

/** The delimiter is the one that makes a header of some line, so nothing is inferred from the data. */
function findLayout(head: string, columns: Columns): Layout {
  const hinted = /^"?sep=([^"\r\n])/i.exec(head)?.[1];
  const delimiters = hinted ? [...new Set([hinted, ...DELIMITERS])] : DELIMITERS;
  const starts = [0, ...Array.from(head.matchAll(LINE_END), (end) => end.index + end[0].length)];
  const tried: (Line & { delimiter: string })[] = [];
  for (const [index, offset] of starts.slice(0, LIMITS.headerLine).entries()) {
    for (const delimiter of delimiters) {
      const candidate = { line: index + 1, cells: firstRecord(head.slice(offset), delimiter), delimiter };
      const header = asHeader(candidate, columns);
      if (header) {
        const below = index + linesIn(candidate.cells);
        const above = tried.filter((line) => line.delimiter === delimiter);
        return { delimiter, header, above, offset: starts[below] ?? head.length, firstLine: below + 1 };
      }
      if (!candidate.cells.every(isEmpty)) tried.push(candidate);
    }
  }
  if (/^\s*(?:```|\/\/|\/\*|#)[^{]*\{\s*"/.test(head)) {
    throw new FileUnreadable('The file looks like JSON, but starts with a comment or a code fence. Remove that.');
  }
  throw noHeader(tried, columns);
}

function firstRecord(text: string, delimiter: string): string[] {
  const [cells = []] = parseAll(text, { ...dialect(delimiter), to: 1, skip_records_with_error: true });
  return cells.map(unquoted);
}

async function* skipping(length: number, chunks: AsyncIterable<string>): AsyncIterable<string> {
  let left = length;
  for await (const chunk of chunks) {
    yield chunk.slice(left);
    left = Math.max(0, left - chunk.length);
  }
}

export function delimitedSheet(text: Text, columns: Columns): Sheet {
  const { delimiter, header, above, offset, firstLine } = findLayout(text.head, columns);
  const table = new Table(header, columns, delimiter);
  const raw = delimiter === ',' && canHideSplit(header);
  async function* rows(): AsyncIterable<RawRow[]> {
    yield table.above(above);
    // Parsing starts below the header, so a quote in a title cannot open a cell.
    for await (const lines of readRecords(skipping(offset, text.chunks()), delimiter, firstLine, raw)) {
      yield table.below(lines);
    }
  }
  return { rows: rows(), unicode: text.unicode, suggestsPoint: delimiter === ',', delimited: table.splits };
}
