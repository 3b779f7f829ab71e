// What a publisher costs, and two that overlap. Alone: node dist/scripts/bench/publisher.js [--changes 200,2000] [--overlap 200]
import { randomInt } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { goOffline } from '../../lib/local/offline-env.js';
import { eventually, startApp, type TestApp } from '../../lib/testing/index.js';
import { positiveInteger } from '../support/options.js';
import { makePayments } from '../support/payments.js';
import { type Publisher, type Publishing, watchPublishing } from '../support/publishers.js';

export interface PublisherFigures {
  changes: number;
  /** After how many events one publisher got SIGKILL, if it did. */
  killedAfter?: number;
  /** From the first event to the last change's first event, with the consumer at work on the same machine. */
  seconds: number;
  eventsPerRequest: number;
  lost: number;
  publishedTwice: number;
  notified: number;
  notifiedTwice: number;
}

export interface PublisherCost {
  changes: number;
  publishers: number;
  /** From the first look at the list to the last change taken off it. Most of it is the simulated table's. */
  seconds: number;
  /** Of the publishers' own processes, from when they have loaded. */
  cpuMsPerChange: number;
  megabytes: number;
  writesPerChange: number;
  /** From the index and from the table. */
  itemsReadPerChange: number;
  eventsPerRequest: number;
}

const PATIENCE_MS = 900_000;

/** Makes a process end with a line on what it has used since its first line. */
const REPORT_USAGE = `--import=data:text/javascript,${encodeURIComponent(`
  let loaded;
  const { write } = process.stdout;
  process.stdout.write = (...args) => ((loaded ??= process.cpuUsage()), write.apply(process.stdout, args));
  process.on('exit', () => console.log(JSON.stringify({ ...process.cpuUsage(loaded), rss: process.memoryUsage.rss() })));
`)}`;

async function stopAll(publishers: Publisher[]): Promise<void> {
  // A process that is still loading has no handler for the signal yet.
  await eventually(() => publishers.every((publisher) => publisher.lines().length > 0));
  for (const { process } of publishers) process.kill('SIGTERM');
  const statuses = await Promise.all(publishers.map(({ exited }) => exited));
  if (statuses.some((status) => status !== 0)) throw new Error(`The publishers exited with ${statuses}.`);
}

const rounded = (value: number): number => Math.round(value * 100) / 100;

/** Drains a backlog into a bus that only accepts, so that no consumer shares the machine. */
export async function cost(app: TestApp, run: Publishing, changes: number, copies: number): Promise<PublisherCost> {
  await run.finish(makePayments(changes));
  let [events, writes, itemsRead, takenOff, firstAt, lastAt] = [0, 0, 0, 0, 0, 0];
  const bus = run.faults.add({
    action: 'PutEvents',
    fault: { status: 200, body: { Entries: Array(10).fill({ EventId: 'accepted' }) } },
    when({ body }) {
      events += JSON.parse(String(body)).Entries.length;
      return true;
    },
  });
  const unwatch = app.faults.observe(({ action, body, caller }, reply) => {
    if (caller?.kind === 'function') return;
    if (action === 'Query') firstAt ||= Date.now();
    if (action === 'Query' || action === 'BatchGetItem') itemsRead += String(reply?.body).split('"sk"').length - 1;
    if (action === 'PutItem' || action === 'UpdateItem') writes++;
    if (reply?.status === 200 && body.includes('REMOVE #list')) [takenOff, lastAt] = [takenOff + 1, Date.now()];
  });
  const publishers = Array.from({ length: copies }, () => run.start({ NODE_OPTIONS: REPORT_USAGE }));
  await eventually(() => takenOff === changes, { timeoutMs: PATIENCE_MS, intervalMs: 20 });
  await stopAll(publishers);
  unwatch();
  bus.remove();
  if (events !== changes) throw new Error(`${changes} changes made ${events} events.`);
  const used = publishers.map((publisher) => publisher.lines().at(-1) as Record<'user' | 'system' | 'rss', number>);
  return {
    changes,
    publishers: copies,
    seconds: rounded((lastAt - firstAt) / 1000),
    cpuMsPerChange: rounded(used.reduce((sum, { user, system }) => sum + user + system, 0) / 1000 / changes),
    megabytes: Math.round(Math.max(...used.map(({ rss }) => rss)) / 2 ** 20),
    writesPerChange: rounded(writes / changes),
    itemsReadPerChange: rounded(itemsRead / changes),
    eventsPerRequest: rounded(events / bus.hits),
  };
}

export async function overlap(
  run: Publishing,
  changes: number,
  kill: boolean,
  env?: Record<string, string>,
): Promise<PublisherFigures> {
  const { accepted, batches } = run;
  accepted.length = batches.length = 0;
  const payments = makePayments(changes);
  await run.finish(payments);

  const killedAfter = kill ? randomInt(1, Math.ceil(changes / 2) + 1) : undefined;
  const ids = new Set<string>();
  let [firstAt, lastAt] = [0, 0];
  const publishers = [run.start(env), run.start(env)];
  const victim = kill ? publishers.splice(randomInt(2), 1)[0] : undefined;
  const unwatch = run.faults.observe(() => {
    const known = ids.size;
    for (const { payment } of accepted.slice(-10)) ids.add(payment.paymentId);
    if (ids.size > known) [firstAt, lastAt] = [firstAt || Date.now(), Date.now()];
    if (accepted.length >= (killedAfter ?? Infinity)) victim?.process.kill('SIGKILL');
  });
  await run.emptied(PATIENCE_MS).finally(unwatch);
  await stopAll(publishers);

  const notifications = await run.notifications(PATIENCE_MS);
  const notified = new Set(notifications.map(({ paymentId }) => paymentId)).size;
  return {
    changes,
    killedAfter,
    seconds: (lastAt - firstAt) / 1000,
    eventsPerRequest: Math.round((accepted.length / batches.length) * 10) / 10,
    lost: payments.filter(({ paymentId }) => !ids.has(paymentId)).length,
    publishedTwice: accepted.length - ids.size,
    notified,
    notifiedTwice: notifications.length - notified,
  };
}

export const isRight = (figures: PublisherFigures): boolean =>
  figures.lost === 0 &&
  figures.notified === figures.changes &&
  figures.notifiedTwice === 0 &&
  (figures.publishedTwice === 0 || figures.killedAfter !== undefined);

async function onLocalRuntime<T>(
  sizes: number[],
  measure: (app: TestApp, run: Publishing, size: number) => Promise<T[]>,
): Promise<T[]> {
  const app = await startApp();
  const run = await watchPublishing(app);
  try {
    const figures: T[] = [];
    for (const size of sizes) figures.push(...(await measure(app, run, size)));
    return figures;
  } finally {
    await run.stop();
    await app.stop();
  }
}

/** Each size twice: with one publisher, and with two. */
export const benchmarkPublisherCost = ({ changes = [200, 2000] } = {}): Promise<PublisherCost[]> =>
  onLocalRuntime(changes, async (app, run, size) => [await cost(app, run, size, 1), await cost(app, run, size, 2)]);

/** Each size twice, with the consumer at work: undisturbed, and with one publisher killed at random. */
export const benchmarkPublisher = ({ changes = [200] } = {}): Promise<PublisherFigures[]> =>
  onLocalRuntime(changes, async (_, run, size) => [await overlap(run, size, false), await overlap(run, size, true)]);

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const sizes = (text: string): number[] => text.split(',').map(positiveInteger);
  const options = new Command()
    .option('--changes <counts>', 'sizes for the cost, with commas', sizes)
    .option('--overlap <counts>', 'sizes for two publishers and the consumer', sizes)
    .option('--json')
    .parse()
    .opts();
  goOffline(process.env);
  const costs = await benchmarkPublisherCost(options);
  const overlaps = await benchmarkPublisher({ changes: options.overlap });
  if (options.json) console.log(JSON.stringify({ costs, overlaps }));
  else for (const figures of [costs, overlaps]) console.table(figures);
  if (!overlaps.every(isRight)) process.exitCode = 1;
}
