// Warm calls. Each side's bundle runs in a process of its own.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { linesOf, type Order } from './app/work.js';
import { compare, type Findings, interleave, SIDES, type Side } from './figures.js';
import type { Host, Lab, Sample } from './lab.js';
import { storeDollars } from './prices.js';

const FUNCTIONS = { stock: /^Stock\/Calls/, onceflow: /^Bench\/Calls/ };
const STORE_COST = '$ per million';
const LARGE_BYTES = 20 * 1024;
const HUGE_BYTES = 200 * 1024;
const TURNS = { warmUp: 100, rounds: 200 };

const ms = (sample: Sample): number => sample.ms;
const cost = ({ usage }: Sample): number => storeDollars(usage);
const newOrder = (bytes?: number): Order => ({ id: randomUUID(), bytes });

/** Gives `measure` a pair of fresh processes for each of `names`, the bundle's exports. */
async function withHosts<T>(
  lab: Lab,
  names: string[],
  measure: (...pairs: Record<Side, Host>[]) => Promise<T>,
): Promise<T> {
  const pairs: Record<Side, Host>[] = [];
  for (const name of names) {
    pairs.push({ stock: await lab.host(FUNCTIONS.stock, name), onceflow: await lab.host(FUNCTIONS.onceflow, name) });
  }
  return measure(...pairs).finally(() => Promise.all(pairs.flatMap(Object.values).map((host) => host.stop())));
}

async function firstRunOf(host: Host, order: Order): Promise<Sample> {
  const sample = await host.call(order);
  if ((sample.result as Order).id !== order.id || sample.usage.writeUnits < 2) {
    throw new Error(`${order.id} was not claimed, run and recorded.`);
  }
  return sample;
}

async function replayOf(first: Host, again: Host, order: Order): Promise<Sample> {
  const { result } = await firstRunOf(first, order);
  const replay = await again.call(order);
  if (!isDeepStrictEqual(replay.result, result)) throw new Error(`${order.id} ran twice.`);
  return replay;
}

export async function firstRun(lab: Lab): Promise<Findings> {
  const firstRuns = (order: () => Order, turns = { warmUp: 20, rounds: 40 }): Promise<Record<Side, Sample[]>> =>
    withHosts(lab, ['handler'], (hosts) => interleave(SIDES, turns, (side) => firstRunOf(hosts[side], order())));
  const runs = await firstRuns(newOrder, TURNS);
  const largeInput = await firstRuns(() => ({ ...newOrder(), lines: linesOf(HUGE_BYTES) }));
  const largeResult = await firstRuns(() => newOrder(HUGE_BYTES));
  return {
    comparisons: [
      compare({ measure: 'First run: requests', unit: '', target: 1 }, runs, ({ usage }) => usage.dynamoDbRequests),
      compare({ measure: 'First run: write units', unit: '', target: 1 }, runs, ({ usage }) => usage.writeUnits),
      compare({ measure: 'First run: latency', unit: 'ms', target: 1.1 }, runs, ms),
      compare({ measure: 'The same, with a 200 KB input', unit: 'ms' }, largeInput, ms),
      compare({ measure: 'The same, with a 200 KB result', unit: 'ms' }, largeResult, ms),
      compare({ measure: 'First run with a 200 KB result: cost', unit: STORE_COST }, largeResult, cost),
    ],
  };
}

export async function coldReplay(lab: Lab): Promise<Findings> {
  // Another process made the first run, so no memory knows of it.
  const replays = (bytes: number, turns: { warmUp?: number; rounds: number }): Promise<Record<Side, Sample[]>> =>
    withHosts(lab, ['handler', 'handler'], (first, again) =>
      interleave(SIDES, turns, (side) => replayOf(first[side], again[side], newOrder(bytes))),
    );
  const small = await replays(0, TURNS);
  const large = await replays(LARGE_BYTES, { warmUp: 5, rounds: 25 });
  const lone = await replays(LARGE_BYTES, { rounds: 1 });
  return {
    comparisons: [
      compare({ measure: 'Replay in a run of duplicates: cost', unit: STORE_COST, target: 0.15 }, small, cost),
      compare({ measure: 'Replay in a run of duplicates: latency', unit: 'ms' }, small, ms),
      compare({ measure: 'Replay of a 20 KB result: cost', unit: STORE_COST, target: 0.05 }, large, cost),
      compare({ measure: 'The same, as a lone duplicate', unit: STORE_COST }, lone, cost),
    ],
  };
}

export async function memoryReplay(lab: Lab): Promise<Findings> {
  const caching = await lab.host(FUNCTIONS.stock, 'cachingHandler');
  const replays = await withHosts(lab, ['handler'], (pair) => {
    const hosts = { ...pair, caching };
    return interleave([...SIDES, 'caching'], TURNS, (side) => replayOf(hosts[side], hosts[side], newOrder()));
  });
  await caching.stop();
  return {
    comparisons: [
      compare({ measure: 'Replay from memory: latency', unit: 'ms', target: 0.05 }, replays, ms),
      compare({ measure: "The same, with stock's cache on", unit: 'ms' }, { ...replays, stock: replays.caching }, ms),
    ],
  };
}

async function sendBatch(host: Host, orders: Order[]): Promise<Sample> {
  const Records = orders.map((order) => ({
    messageId: randomUUID(),
    body: JSON.stringify(order),
    attributes: { ApproximateReceiveCount: '1' },
    eventSourceARN: 'arn:aws:sqs:us-east-1:123456789012:orders',
  }));
  const sample = await host.call({ Records });
  if (!isDeepStrictEqual(sample.result, { batchItemFailures: [] })) throw new Error('A message of a batch failed.');
  return sample;
}

export async function batches(lab: Lab): Promise<Findings> {
  const samples = await withHosts(lab, ['queueHandler', 'queueHandler'], (first, again) =>
    interleave(SIDES, { warmUp: 100, rounds: 100 }, async (side) => {
      const orders = Array.from({ length: 10 }, () => newOrder());
      const [fresh, repeated] = [await sendBatch(first[side], orders), await sendBatch(again[side], orders)];
      // A run takes two writes, and a refused claim one.
      if (fresh.usage.writeUnits !== 20 || repeated.usage.writeUnits > 10) {
        throw new Error(`${side} did not run each message of a batch once.`);
      }
      return { fresh, repeated };
    }),
  );
  return {
    comparisons: [
      compare(
        { measure: 'SQS batch of 10 duplicates', unit: 'ms', target: 0.5 },
        samples,
        ({ repeated }) => repeated.ms,
      ),
      compare({ measure: 'SQS batch of 10 new messages', unit: 'ms', target: 1.1 }, samples, ({ fresh }) => fresh.ms),
    ],
  };
}
