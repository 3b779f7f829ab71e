// Parses a file once, and keeps its rows packed until the whole of it is known: about 15 bytes a row.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { FileUnreadable } from '../../intake/index.js';
import type { Payment } from '../payment.js';
import { noteUnread } from './amounts.js';
import { Fault, type RawRow, type Sheet } from './cells.js';
import { checkRowCount } from './count.js';
import { readId } from './ids.js';
import { LIMITS } from './limits.js';
import { type Context, toPayment } from './rules.js';

export interface CheckedRow {
  line: number;
  item: number | undefined;
  /** A rejected row keeps its id, so that a row which contradicts it is not paid either. */
  id: string | undefined;
  payment: Payment | Fault;
}

type Place = [line: number, item: number, id: string];
type Accepted = [...Place, customerId: string, amountMinor: number, currency: string, description: string];
type Rejected = [...Place, reason: string];
/** Its amount depends on rows that may still be to come. */
type Undecided = [...Place, row: RawRow];
type Entry = Accepted | Rejected | Undecided;

const ENTRIES_PER_PACK = 500;

function entryOf(row: RawRow, context: Context): Entry {
  const { line, item = 0 } = row;
  context.consulted = false;
  const payment = toPayment(row, context);
  if (payment instanceof Fault || context.consulted) {
    noteUnread(row, context);
    const id = readId('paymentId', row.paymentId, context.unicode);
    const place: Place = [line, item, id instanceof Fault ? '' : id];
    return context.consulted ? [...place, row] : [...place, (payment as Fault).reason];
  }
  const { paymentId, customerId, amountMinor, currency, description = '' } = payment;
  return [line, item, paymentId, customerId, amountMinor, currency, description];
}

function rowOf(entry: Entry, context: Context): CheckedRow {
  const [line, item, id, rest] = entry;
  let payment: Payment | Fault;
  if (entry.length === 4) {
    payment = typeof rest === 'string' ? new Fault(rest) : toPayment(rest, context);
  } else {
    const [, , paymentId, customerId, amountMinor, currency, description] = entry;
    payment = { paymentId, customerId, amountMinor, currency };
    if (description) payment.description = description;
  }
  return { line, item: item || undefined, id: id || undefined, payment };
}

/** Returns the file's rows, which can be gone through again and again. */
export async function firstPass(
  sheet: Sheet,
  onId: (id: string) => void,
  signal: AbortSignal | undefined,
): Promise<() => Iterable<CheckedRow[]>> {
  const { unicode, suggestsPoint, delimited } = sheet;
  const context: Context = { unicode, suggestsPoint, delimited, marks: new Set() };
  const packs: Uint8Array[] = [];
  let entries: Entry[] = [];
  let [count, bytes] = [0, 0];

  function flush(): void {
    const text = JSON.stringify(entries);
    // A workbook can use one long text a million times, so its own size bounds nothing.
    bytes += text.length;
    if (bytes > LIMITS.textOfAllRows) throw new FileUnreadable("The file's rows hold too much text. Split it.");
    // Copied, as zlib returns a view of a larger buffer.
    packs.push(new Uint8Array(deflateRawSync(text, { level: 1 })));
    entries = [];
  }

  for await (const rows of sheet.rows) {
    signal?.throwIfAborted();
    count += rows.length;
    checkRowCount(count);
    for (const row of rows) {
      const entry = entryOf(row, context);
      if (entry[2]) onId(entry[2]);
      if (entries.push(entry) === ENTRIES_PER_PACK) flush();
    }
    // A file's text bounds a batch, so this bounds a pack of very long rows.
    if (entries.length > ENTRIES_PER_PACK / 10) flush();
  }
  flush();
  return function* () {
    for (const pack of packs) {
      yield (JSON.parse(inflateRawSync(pack).toString()) as Entry[]).map((entry) => rowOf(entry, context));
    }
  };
}
