// Times the payments reader. Alone: node dist/scripts/bench/reader.js [--rows 100,100000,1000000] [--formats csv,xlsx] [--json]
import { execFile } from 'node:child_process';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs, promisify } from 'node:util';
import { amountMinorOf, FORMATS, type Format, writePayments } from './payment-files.js';

export interface ReaderFigures {
  format: Format;
  rows: number;
  fileMegabytes: number;
  seconds: number;
  /** Of all threads. Unlike `seconds`, it hardly grows when the machine is busy. */
  cpuSeconds: number;
  rowsPerSecond: number;
  rowsPerCpuSecond: number;
  /** The whole process's greatest resident size, on Node's default settings. */
  peakMegabytes: number;
}

interface Reading extends Pick<ReaderFigures, 'seconds' | 'cpuSeconds' | 'peakMegabytes'> {
  totalMinor: number;
}

const SELF = fileURLToPath(import.meta.url);

async function read(path: string): Promise<Reading> {
  const { readPaymentFile } = await import('../../lib/payments/files/index.js');
  const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
  let totalMinor = 0;
  for await (const rows of readPaymentFile(path)) {
    for (const row of rows) if ('input' in row) totalMinor += row.input.amountMinor;
  }
  const { user, system } = process.cpuUsage(cpuBefore);
  return {
    totalMinor,
    seconds: (performance.now() - began) / 1000,
    cpuSeconds: (user + system) / 1e6,
    peakMegabytes: process.resourceUsage().maxRSS / 1024,
  };
}

const rounded = (value: number, decimals = 0): number => Number(value.toFixed(decimals));

async function measure(path: string, format: Format, rows: number): Promise<ReaderFigures> {
  await writePayments(path, format, rows);
  // A process of its own, so that its peak memory is the reader's.
  const { stdout } = await promisify(execFile)(process.execPath, [SELF, '--read', path]);
  const { totalMinor, seconds, cpuSeconds, peakMegabytes } = JSON.parse(stdout) as Reading;
  let expected = 0;
  for (let row = 0; row < (format === 'csv-repeated' ? rows / 2 : rows); row++) expected += amountMinorOf(row);
  if (totalMinor !== expected) throw new Error(`The ${format} file holds ${expected}, but ${totalMinor} was read.`);
  return {
    format,
    rows,
    fileMegabytes: rounded((await stat(path)).size / 2 ** 20, 1),
    seconds: rounded(seconds, 3),
    cpuSeconds: rounded(cpuSeconds, 3),
    rowsPerSecond: rounded(rows / seconds),
    rowsPerCpuSecond: rounded(rows / cpuSeconds),
    peakMegabytes: rounded(peakMegabytes),
  };
}

export interface ReaderOptions {
  rows?: readonly number[] | undefined;
  formats?: readonly Format[] | undefined;
}

export async function benchmarkReader(options: ReaderOptions = {}): Promise<ReaderFigures[]> {
  const { rows = [100, 100_000, 1_000_000], formats = FORMATS } = options;
  const folder = await mkdtemp(join(tmpdir(), 'onceflow-reader-'));
  try {
    const figures: ReaderFigures[] = [];
    for (const format of formats) {
      for (const count of rows) figures.push(await measure(join(folder, 'payments'), format, count));
    }
    return figures;
  } finally {
    await rm(folder, { recursive: true });
  }
}

if (process.argv[1] === SELF) {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({ options: { read: text, rows: text, formats: text, json: { type: 'boolean' } } });
  if (values.read) {
    console.log(JSON.stringify(await read(values.read)));
  } else {
    const formats = values.formats?.split(',') as Format[] | undefined;
    const unknown = formats?.find((format) => !FORMATS.includes(format));
    if (unknown) throw new Error(`${unknown} is not one of ${FORMATS.join(', ')}.`);
    const figures = await benchmarkReader({ rows: values.rows?.split(',').map(Number), formats });
    if (values.json) console.log(JSON.stringify(figures));
    else console.table(figures);
  }
}
