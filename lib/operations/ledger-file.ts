// A downstream system's ledger, from a CSV export.
import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { parse } from 'csv-parse';
import { summarize } from '../contract/errors.js';
import { Refused } from './errors.js';
import { parseTime } from './filter.js';
import { printable } from './printable.js';
import type { Effect } from './verify.js';

const MAX_ROW_BYTES = 100_000;

/** The export's column names, without case, spaces or punctuation. A key's column may be named as the input's field. */
const FIELDS: Record<string, keyof Effect> = {
  ...{ kind: 'step', step: 'step', id: 'id', key: 'key', paymentid: 'key', reference: 'reference' },
  ...{ amountminor: 'amountMinor', currency: 'currency', after: 'after', at: 'at' },
};

function columnsOf(header: string[]): (string | false)[] {
  const columns = header.map((title) => {
    const name = title.toLowerCase().replace(/[^a-z]/g, '');
    return Object.hasOwn(FIELDS, name) && (FIELDS[name] as string);
  });
  if (columns.includes('step') && columns.includes('key')) return columns;
  throw new Error(`it needs the columns "kind" and "key" (or "paymentId"), and has: ${header.join(', ')}`);
}

/** Undoes what keeps our own CSV harmless: the apostrophe before a formula, and the escapes of control characters. */
function unguarded(cell: string): string {
  return cell.replace(/^'(?=[=+\-@\t\r＝＋－＠]|\\u000[9d])/, '').replace(/\\u[0-9a-f]{4}/g, (text) => {
    const character = JSON.parse(`"${text}"`);
    return printable(character) === text ? character : text;
  });
}

function effectOf(row: Record<string, string>): Effect {
  const cells = Object.entries(row).flatMap(([name, cell]) => (cell === '' ? [] : [[name, unguarded(cell)]]));
  const { step, key, amountMinor, at, ...rest } = Object.fromEntries(cells) as Record<string, string>;
  if (!step || !key?.trim()) throw new Error('a row lacks its kind or its key');
  if (amountMinor && !(/^-?\d+$/.test(amountMinor) && Number.isSafeInteger(Number(amountMinor)))) {
    throw new Error(`amountMinor is "${amountMinor}", which is no whole number of minor units`);
  }
  return {
    ...rest,
    step,
    key,
    amountMinor: amountMinor ? Number(amountMinor) : undefined,
    at: at ? (/^\d{13}$/.test(at) ? Number(at) : parseTime(at)) : undefined,
  };
}

/** A row that cannot be read refuses the file, as a verdict on part of a ledger would mislead. */
export async function* readLedgerFile(path: string, content?: Readable): AsyncGenerator<Effect> {
  let hasHeader = false;
  const parser = parse({
    ...{ bom: true, trim: true, skip_empty_lines: true, info: true, max_record_size: MAX_ROW_BYTES },
    columns(header: string[]) {
      hasHeader = true;
      return columnsOf(header);
    },
  });
  const file: Readable = content ?? createReadStream(path);
  file.on('error', (error) => parser.destroy(error));
  let line: number | undefined;
  try {
    for await (const { record, info } of file.pipe(parser)) {
      line = info.lines;
      const effect = effectOf(record);
      line = undefined;
      yield effect;
    }
    if (!hasHeader) throw new Error('it is empty');
  } catch (cause) {
    const where = line === undefined ? '' : `, at line ${line}`;
    throw new Refused(`${path} cannot be read as a ledger${where}: ${summarize(cause).message.replace(/\.$/, '')}.`, {
      cause,
    });
  } finally {
    file.destroy();
  }
}
