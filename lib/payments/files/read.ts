import type { FileHandle } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import { checkFileSize, FileUnreadable, type Row } from '../../intake/index.js';
import type { Payment } from '../payment.js';
import { Fault, type Sheet, shown } from './cells.js';
import { type ColumnMap, Columns } from './columns.js';
import { delimitedSheet } from './delimited.js';
import { type CheckedRow, firstPass } from './first-pass.js';
import { jsonSheet, looksLikeJson } from './json.js';
import { SharedIds } from './shared-ids.js';
import { openText, readBytes } from './text.js';

export interface ReadOptions {
  columns?: ColumnMap | undefined;
  signal?: AbortSignal | undefined;
}

/** The first bytes of files that are sent by mistake, and what to say of each. */
const OTHER_FORMATS: [string, string][] = [
  ['\xd0\xcf\x11\xe0', 'an old Excel workbook (.xls), or one with a password'],
  ['%PDF-', 'a PDF'],
  ['\x1f\x8b', 'compressed with gzip'],
  ['\x89PNG', 'an image'],
  ['\xff\xd8\xff', 'an image'],
];

/** The content decides the format: a file's name is often wrong. */
async function openSheet(file: FileHandle, columns: Columns): Promise<Sheet> {
  const { size } = await file.stat();
  checkFileSize(size);
  const start = (await readBytes(file, 0, 8)).toString('latin1');
  if (start.startsWith('PK\x03\x04')) return (await import('./xlsx.js')).xlsxSheet(file, size, columns);
  const refuse = (kind: string): FileUnreadable => new FileUnreadable(`The file is ${kind}. Save it as CSV or xlsx.`);
  const other = OTHER_FORMATS.find(([magic]) => start.startsWith(magic));
  if (other) throw refuse(other[1]);

  const text = await openText(file, size);
  if (/^\s*<(?:\?xml|!doctype|html|table)/i.test(text.head)) throw refuse('XML or HTML');
  if ((text.head.match(/[^\P{Cc}\s\0]/gu)?.length ?? 0) > 20 + text.head.length / 20) throw refuse('not text');
  return looksLikeJson(text.head) ? jsonSheet(text, columns) : delimitedSheet(text, columns);
}

/**
 * The rows of a payments file, in order. The whole file is checked before the first is given, since
 * a later row can settle an earlier amount, or contradict an earlier row.
 */
export async function* readPayments(file: FileHandle, options: ReadOptions = {}): AsyncIterable<Row<Payment>[]> {
  const sheet = await openSheet(file, new Columns(options.columns));
  const ids = new SharedIds();
  const checked = await firstPass(sheet, (id) => ids.count(id), options.signal);

  /** Lets timers run, so that `signal` can abort. */
  async function* batches(): AsyncIterable<CheckedRow[]> {
    for (const rows of checked()) {
      await setImmediate();
      options.signal?.throwIfAborted();
      if (rows.length > 0) yield rows;
    }
  }

  if (ids.suspectAny()) {
    for await (const rows of batches()) {
      for (const { id, line, payment } of rows) if (id) ids.compare(id, line, payment);
    }
  }
  for await (const rows of batches()) yield rows.map((row) => judge(row, ids));
}

function judge({ line, item, id, payment }: CheckedRow, ids: SharedIds): Row<Payment> {
  const reject = (reason: string): Row<Payment> => ({
    line,
    reason: item ? `Item ${item}: ${reason}` : reason,
    ...(id && { key: id }),
  });
  const verdict = id ? ids.verdict() : 'first';
  if (payment instanceof Fault) return reject(payment.reason);
  if (verdict === 'first') return { line, input: payment };
  if (verdict === 'repeat') return { line, repeats: true };
  const where = verdict[0] === verdict[1] ? `line ${verdict[0]}` : `lines ${verdict.join(' and ')}`;
  return reject(`Rows that differ share the payment id ${shown(payment.paymentId)} (${where}), so none is paid.`);
}
