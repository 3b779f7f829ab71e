// The runtime's own process. It keeps the simulators out of the test runner's sandbox, and ends with the test.
import type { ChildProcess } from 'node:child_process';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Interceptor, type LocalApp, type Passage, startLocal, startStore } from '../local/index.js';
import { openChannel } from './channel.js';
import { describeStore } from './store-stack.js';

const passages = new Map<number, Passage>();
let lastId = 0;
let faultsInUse = false;
let local: Partial<LocalApp> = {};

const intercept: Interceptor = async (call, passage) => {
  if (!local.parts && call.action === 'DescribeStacks') return describeStore(local.env ?? {}, call);
  // Lets in the news of a rule that the test added just before it made this call.
  await nextTurn();
  if (!faultsInUse) return passage.forward();
  const id = ++lastId;
  passages.set(id, passage);
  try {
    return await ask('intercept', id, call);
  } catch (error) {
    if (process.connected) throw error;
    return undefined;
  } finally {
    passages.delete(id);
  }
};

const ask = openChannel(process as unknown as ChildProcess, {
  async start(what: 'app' | 'store', options) {
    local = await (what === 'app' ? startLocal : startStore)({ ...options, intercept });
    const { url, env, parts, resources } = local;
    return { url, env, parts, resources };
  },
  useFaults(inUse: boolean) {
    faultsInUse = inUse;
  },
  passage: (id: number, step: keyof Passage) => passages.get(id)?.[step](),
  logs: () => local.logs?.(),
  expire: () => local.expire?.(),
  fireSchedules: () => local.fireSchedules?.(),
});

process.on('disconnect', async () => {
  await local.stop?.();
  process.exit();
});
