// Connects the AWS SDK's clients and the cache's to one schedule's simulated services.
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SFNClient } from '@aws-sdk/client-sfn';
import { STSClient } from '@aws-sdk/client-sts';
import { Valkey } from 'iovalkey';
import { ENV, readTunables, TUNABLES } from '../../lib/contract/settings.js';
import { goOffline } from '../../lib/local/offline-env.js';
import type { Store } from '../../lib/runtime/store.js';
import { defaultTable } from '../../lib/runtime/store.js';
import { DynamoDB, TABLE_NAME } from './dynamodb.js';
import { type Fate, Network } from './network.js';
import { Provider, SETTLE_SECONDS } from './provider.js';
import { Actor, actAs, play, sleep, takeOverTime } from './time.js';

/** Each clock is off by at most this, so two differ by at most twice as much. */
export const MAX_SKEW_MS = 1000;
export const TIMEOUT_SECONDS = 10;

const BUGS = ['AssertionError', 'TypeError', 'RangeError', 'ReferenceError', 'ValidationException'];

const CACHE_OUTAGE_MS = 2000;

let world: World;

export class World {
  readonly network: Network;
  readonly provider: Provider;
  readonly dynamodb = new DynamoDB();
  readonly cache = new Map<string, string>();
  /** What happened that the checks care about, to show that the schedules reach it. */
  readonly seen = new Set<string>();
  startExecution?: (name: string, input: string) => void;
  #cacheIsDown = false;

  constructor(fates: readonly Fate[]) {
    this.network = new Network(fates);
    this.provider = new Provider(this.network);
  }

  /** A process's own view of the store, with every cache tier on. */
  newStore(): Store {
    return { table: defaultTable(), tunables: readTunables(process.env), cache: { url: 'redis://127.0.0.1:9' } };
  }

  /** A connection that breaks is the server's death: it refuses everyone for a while, and comes back empty. */
  async askCache<T>(serve: () => T): Promise<T> {
    if (this.#cacheIsDown) throw new Error('connect ECONNREFUSED');
    return this.network.send(serve).catch((error) => {
      this.seen.add('cache killed');
      this.cache.clear();
      this.#cacheIsDown = true;
      void actAs(undefined, () => sleep(CACHE_OUTAGE_MS).then(() => (this.#cacheIsDown = false)));
      throw error;
    });
  }

  /** Runs `work` as a process. Its failure or death is returned, not thrown. */
  async process<T>(skewMs: number, work: (actor: Actor) => Promise<T>): Promise<{ value?: T; error?: Error }> {
    const actor = new Actor(skewMs);
    const died = actor.died.then(() =>
      Promise.reject(Object.assign(new Error('killed'), { name: 'Runtime.ExitError' })),
    );
    try {
      return { value: await Promise.race([actAs(actor, () => work(actor)), died]) };
    } catch (error) {
      if (BUGS.includes((error as Error).name)) throw error;
      this.seen.add((error as Error).name);
      return { error: error as Error };
    }
  }

  /** As `process`, ended at its timeout. */
  invoke<T>(
    skewMs: number,
    handler: (context: { getRemainingTimeInMillis(): number }) => Promise<T>,
  ): ReturnType<typeof this.process<T>> {
    return this.process(skewMs, (actor) => {
      const lifeMs = (TIMEOUT_SECONDS + 2) * 1000;
      const end = Date.now() + lifeMs;
      void actAs(undefined, () => sleep(lifeMs).then(() => actor.kill()));
      return handler({ getRemainingTimeInMillis: () => end - Date.now() });
    });
  }
}

interface Command {
  input: Record<string, string>;
}

function connectClients(): void {
  const cacheCall = <T>(serve: () => T): Promise<T> =>
    Promise.race([world.askCache(serve), sleep(50).then(() => Promise.reject(new Error('Command timed out')))]);
  Object.assign(DynamoDBClient.prototype, {
    send: (command: Command) =>
      world.network.send(() => world.dynamodb.serve(command.constructor.name.replace('Command', ''), command.input)),
  });
  Object.assign(SFNClient.prototype, {
    send: ({ input }: Command) =>
      world.network.send(() => world.startExecution?.(input.name as string, input.input as string)),
  });
  // No function checks a resolved output, and the audit trail gets a fixed name.
  Object.assign(LambdaClient.prototype, { send: async () => ({ FunctionError: 'Unhandled' }) });
  Object.assign(STSClient.prototype, { send: async () => ({ Arn: 'operator' }) });
  Object.assign(Valkey.prototype, {
    async connect(this: Valkey) {
      this.status = 'ready';
    },
    get: (name: string) => cacheCall(() => world.cache.get(name) ?? null),
    // Entries never expire here, so the layer's own limit is all that protects `forget`.
    set: (name: string, text: string) => cacheCall(() => world.cache.set(name, text)),
  });
}

export async function prepareWorlds(): Promise<void> {
  Object.assign(goOffline(process.env), {
    [ENV.table]: TABLE_NAME,
    [TUNABLES.settleSeconds[0]]: SETTLE_SECONDS,
    [TUNABLES.clockSkewSeconds[0]]: (2 * MAX_SKEW_MS) / 1000,
    [TUNABLES.startGraceSeconds[0]]: 30,
    POWERTOOLS_LOG_LEVEL: 'SILENT',
  });
  // Loaded now, since a file is read in real time.
  await Promise.all([import('../../lib/runtime/valkey.js'), import('../../lib/runtime/executions.js')]);
  connectClients();
  takeOverTime();
}

let worlds = 0;

/** Plays a story in a world of its own. The same fates give the same events. */
export async function inWorld(fates: readonly Fate[], story: (world: World) => Promise<void>): Promise<World> {
  world = new World(fates);
  process.env[ENV.env] = `world-${worlds++}`;
  let jitter = 0;
  Math.random = () => (++jitter * 0.618034) % 1;
  await play(() => story(world));
  return world;
}
