import { setTimeout as sleep } from 'node:timers/promises';
import { DAY_MS } from '../../lib/contract/records.js';
import { defineOperation, idempotent } from '../../lib/index.js';
import { verify } from '../../lib/operations/index.js';
import { eventually, startStore } from '../../lib/testing/index.js';
import { connectTo } from './support.js';

let store;
let deployment;
beforeAll(async () => {
  store = await startStore();
  deployment = await connectTo({ env: { ...store.env, ONCEFLOW_MEMORY_CACHE_BYTES: '0' } });
});
afterAll(() => store.stop());

/** An operation, and the ledger of a downstream system that does whatever it is sent. */
function withLedger(name, options) {
  const ledger = [];
  const once = idempotent(defineOperation({ name, key: 'key', onUnknown: 'block', ...options }), ({ key }, context) => {
    const id = `${name}-${ledger.length}`;
    ledger.push({ step: name, key, id, reference: context.downstreamKey, at: Date.now() });
    return id;
  });
  return { ledger, once };
}

async function verdictOn(effects) {
  const { doubled, missing, different, unsettled, matched, expired } = await verify(deployment, async () => effects);
  const findings = [...doubled, ...missing, ...different, ...unsettled].map(({ kind }) => kind);
  return { findings, matched, expired };
}

const without = (effects, ...fields) =>
  effects.map((effect) => Object.fromEntries(Object.entries(effect).filter(([name]) => !fields.includes(name))));

test('the command line works on a store that has no app', async () => {
  await withLedger('note', {}).once({ key: 'plain' });
  expect(await store.cli('show', 'plain', '--json')).toMatchObject({
    code: 0,
    json: { operations: [{ output: 'note-0' }] },
  });
  expect(await store.cli('status', '--json')).toMatchObject({ code: 0, json: { failed: 0 } });
});

describe('verify, of an operation that repeats', () => {
  const { ledger, once } = withLedger('remind', { repeatAfterSeconds: 0.05 });
  beforeAll(async () => {
    await eventually(() => once({ key: 'daily' }).then(() => ledger.length === 3));
    for (const [index, effect] of ledger.entries()) effect.at -= (2 - index) * DAY_MS;
  });

  test.each([[], ['reference'], ['id'], ['at'], ['id', 'reference']].map((fields) => [fields]))(
    'counts the earlier repeats, in a ledger without %j',
    async (fields) => {
      expect(await verdictOn(without(ledger, ...fields))).toEqual({ findings: [], matched: 1, expired: 2 });
    },
  );

  test('says so if the ledger cannot tell a repeat from a double', async () => {
    expect((await verdictOn(without(ledger, 'at', 'reference'))).findings).toEqual(['unsettled', 'unsettled']);
  });

  test('still finds a doubled repeat, and a missing one', async () => {
    for (const effect of ledger) {
      expect((await verdictOn([...ledger, { ...effect, id: 'again' }])).findings).toEqual(['doubled']);
    }
    const unnamed = { ...ledger[2], id: 'again', reference: undefined };
    expect((await verdictOn([...ledger, unnamed])).findings).toEqual(['doubled']);
    expect((await verdictOn(ledger.slice(0, 2))).findings).toEqual(['missing']);
  });

  test('takes no earlier repeat for a latest one that is missing', async () => {
    expect((await verdictOn(without(ledger.slice(0, 2), 'id', 'reference'))).findings).toEqual(['missing']);
  });

  test.each([900, 3_600_000])('finds the latest doubled in a ledger whose times are %i ms early', async (earlyMs) => {
    const effects = without([...ledger, { ...ledger[2], id: 'again' }], 'reference');
    const early = effects.map((effect) => ({ ...effect, at: effect.at - earlyMs }));
    expect((await verdictOn(early)).findings).toEqual(['doubled']);
  });
});

test("verify goes by an operation's own short retention", async () => {
  const { ledger, once } = withLedger('brief', { retentionDays: 1 / 86_400 });
  for (const key of ['gone', 'back']) await once({ key });
  await sleep(2100);
  await store.expire();
  await once({ key: 'back' });
  expect(ledger[2].reference).toBe(ledger[1].reference);
  expect(await verdictOn(ledger)).toEqual({ findings: [], matched: 1, expired: 2 });
  expect((await verdictOn([...ledger, { ...ledger[2], id: 'again' }])).findings).toEqual(['doubled']);
  const recent = { step: 'brief', key: 'stranger', at: Date.now() + 600_000 };
  expect((await verdictOn([...ledger, recent])).findings).toEqual(['different']);
});
