// Writes payments files of any size in each format, without holding them in memory.
import { createWriteStream } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { ZipFile } from 'yazl';

export const FORMATS = ['csv', 'csv-german', 'csv-repeated', 'csv-ragged', 'jsonl', 'json', 'xlsx'] as const;
export type Format = (typeof FORMATS)[number];

export const paymentIdOf = (row: number): string => `pay-${String(row).padStart(8, '0')}`;
export const amountMinorOf = (row: number): number => 100 + ((row * 7919) % 500_000);

const HEADER = ['paymentId', 'customerId', 'amount', 'currency', 'description'];

function cellsOf(row: number): [string, string, string, string, string] {
  const amount = String(amountMinorOf(row)).replace(/\d\d$/, '.$&');
  return [paymentIdOf(row), `cus-${row % 9973}`, amount, 'EUR', `Invoice ${row}, März`];
}

function* text(start: string, rows: number, line: (row: number) => string, end = ''): Iterable<string> {
  yield start;
  for (let first = 0; first < rows; first += 1000) {
    yield Array.from({ length: Math.min(1000, rows - first) }, (_, index) => line(first + index)).join('');
  }
  yield end;
}

function csvLine(row: number): string {
  const [id, customer, amount, currency, description] = cellsOf(row);
  return `${id},${customer},${amount},${currency},"${description}"\n`;
}

function germanLine(row: number): string {
  const [id, customer, amount, currency, description] = cellsOf(row);
  const local = amount.replace('.', ',').replace(/(?<=\d)(?=\d{3},)/, '.');
  return `${id};${customer};${local} EUR;${currency};${description}\r\n`;
}

function jsonItem(row: number): string {
  const [id, customer, amount, currency, description] = cellsOf(row);
  return `{"paymentId":"${id}","customerId":"${customer}","amount":${amount},"currency":"${currency}","description":"${description}"}`;
}

export interface WorkbookParts {
  /** The XML inside each sheet's `sheetData`. */
  sheets: { name: string; state?: string; rows: Iterable<string> }[];
  /** The XML inside `sst`. */
  sharedText?: Iterable<string>;
  /** The XML inside `styleSheet`. */
  styles?: string;
}

/** An xlsx file around the given XML. */
export function workbookStream({ sheets, sharedText = [], styles = '' }: WorkbookParts): NodeJS.ReadableStream {
  const zip = new ZipFile();
  const add = (path: string, root: string, content: Iterable<string>, end = ''): void => {
    function* xml(): Iterable<string> {
      yield `<?xml version="1.0" encoding="UTF-8"?><${root} xmlns:r="r">`;
      yield* content;
      yield `${end}</${root}>`;
    }
    zip.addReadStream(Readable.from(xml(), { objectMode: false }), path, { compressionLevel: 1 });
  };
  const relation = (id: string, type: string, target: string): string =>
    `<Relationship Id="${id}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/${type}" Target="${target}"/>`;

  add('_rels/.rels', 'Relationships', [relation('book', 'officeDocument', 'xl/workbook.xml')]);
  add('xl/_rels/workbook.xml.rels', 'Relationships', [
    relation('text', 'sharedStrings', 'sharedStrings.xml'),
    relation('styles', 'styles', 'styles.xml'),
    ...sheets.map((_, index) => relation(`s${index}`, 'worksheet', `worksheets/sheet${index}.xml`)),
  ]);
  const list = sheets.map(
    ({ name, state = 'visible' }, index) => `<sheet name="${name}" state="${state}" r:id="s${index}"/>`,
  );
  add('xl/workbook.xml', 'workbook', ['<sheets>', ...list], '</sheets>');
  add('xl/styles.xml', 'styleSheet', [styles]);
  for (const [index, { rows }] of sheets.entries()) {
    const content = (function* (): Iterable<string> {
      yield '<sheetData>';
      yield* rows;
    })();
    add(`xl/worksheets/sheet${index}.xml`, 'worksheet', content, '</sheetData>');
  }
  add('xl/sharedStrings.xml', 'sst', sharedText);
  zip.end();
  return zip.outputStream;
}

/** As Excel saves it: text in the shared table, and amounts as binary fractions. */
function workbook(rows: number): NodeJS.ReadableStream {
  const shared = (column: string, line: number, index: number): string =>
    `<c r="${column}${line}" t="s"><v>${index}</v></c>`;
  const items = (texts: string[]): string => texts.map((value) => `<si><t>${value}</t></si>`).join('');
  const common = [...HEADER, 'EUR', ...Array.from({ length: 9973 }, (_, customer) => `cus-${customer}`)];
  const header = `<row r="1">${[...'ABCDE'].map((column, index) => shared(column, 1, index)).join('')}</row>`;
  function sheetRow(row: number): string {
    const [line, own] = [row + 2, common.length + 2 * row];
    const amount = `<c r="C${line}"><v>${(amountMinorOf(row) / 100).toPrecision(17)}</v></c>`;
    const cells = [
      shared('A', line, own),
      shared('B', line, 6 + (row % 9973)),
      amount,
      shared('D', line, 5),
      shared('E', line, own + 1),
    ];
    return `<row r="${line}">${cells.join('')}</row>`;
  }
  return workbookStream({
    sheets: [{ name: 'Payments', rows: text(header, rows, sheetRow) }],
    sharedText: text(items(common), rows, (row) => items([paymentIdOf(row), cellsOf(row)[4]])),
  });
}

export function paymentsStream(format: Format, rows: number): NodeJS.ReadableStream {
  const header = `${HEADER.join(',')}\n`;
  switch (format) {
    case 'csv':
      return Readable.from(text(header, rows, csvLine));
    case 'csv-repeated':
      return Readable.from(text(header, rows, (row) => csvLine(row >> 1)));
    case 'csv-ragged':
      return Readable.from(text(header, rows, (row) => (row % 2 ? `${cellsOf(row).slice(0, 4)}\n` : csvLine(row))));
    case 'csv-german':
      return Readable.from(text(`Zahlungen\r\n${HEADER.join(';')}\r\n`, rows, germanLine)).map((chunk) =>
        Buffer.from(chunk, 'latin1'),
      );
    case 'jsonl':
      return Readable.from(text('', rows, (row) => `${jsonItem(row)}\n`));
    case 'json':
      return Readable.from(text('[', rows, (row) => (row > 0 ? ',' : '') + jsonItem(row), ']'));
    case 'xlsx':
      return workbook(rows);
  }
}

export const writePayments = (path: string, format: Format, rows: number): Promise<void> =>
  pipeline(paymentsStream(format, rows), createWriteStream(path));
