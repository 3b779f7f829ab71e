import { setTimeout as sleep } from 'node:timers/promises';
import { endOfDoubt } from '../../lib/contract/records.js';
import { Declined, idempotent, lambdaHandler, NotExecuted, noteEffect } from '../../lib/index.js';
import { eventually } from '../../lib/testing/index.js';
import { counted, declare, failure, lambdaContext, newId, useStore } from '../support/store.js';

const store = useStore();

const failsOnce = (error) => (_input, _context, n) => (n === 1 ? Promise.reject(error) : 'second');

test('retry runs again with the same downstream key', async () => {
  const { runs, call } = counted(failsOnce(new TypeError('socket hang up')));
  const input = { id: newId() };
  expect((await failure(call(input))).message).toBe('socket hang up');
  expect(await call(input)).toBe('second');
  expect(runs[0].downstreamKey).toMatch(/^[0-9a-f]{64}$/);
  expect(runs.map(({ downstreamKey, attempt }) => [downstreamKey, attempt])).toEqual([
    [runs[0].downstreamKey, 1],
    [runs[0].downstreamKey, 2],
  ]);
});

test('block refuses until an operator has settled it, and its record is listed and never expires', async () => {
  const { runs, call } = counted(failsOnce(new Error('timeout')), { onUnknown: 'block' });
  const input = { id: newId() };
  await failure(call(input));
  for (const options of [{}, { run: 1 }]) {
    expect(await failure(call(input, options))).toMatchObject({ name: 'OutcomeUnknown', blocked: true });
  }
  expect(runs).toHaveLength(1);
  const record = await store.record(input.id);
  expect(record).toMatchObject({ state: 'unknown', list: expect.stringContaining('#operations#') });
  expect(record.expiresAt).toBeUndefined();
});

test.each(['block', 'retry'])('under %s, an early failure is in doubt until its deadline', async (onUnknown) => {
  const { call } = counted(failsOnce(new Error('reset')), { onUnknown, timeoutSeconds: 300 });
  const input = { id: newId() };
  const began = Date.now();
  await failure(call(input));
  expect(endOfDoubt(await store.record(input.id))).toBeGreaterThanOrEqual(began + 300_000);
});

test('NotExecuted runs again under any policy, and the record keeps the error, time and attempts', async () => {
  const { runs, call } = counted(() => Promise.reject(new NotExecuted('refused')), { onUnknown: 'block' });
  const input = { id: newId() };
  const before = Date.now();
  await failure(call(input));
  await failure(call(input));
  expect(runs).toHaveLength(2);
  const record = await store.record(input.id);
  expect(record).toMatchObject({ state: 'failed', attempt: 2, error: { name: 'NotExecuted', message: 'refused' } });
  expect(record.updatedAt).toBeGreaterThanOrEqual(before);
});

test.each([
  ['a noted request', async () => void noteEffect()],
  ['a nested operation', () => counted(undefined, { name: 'inner' }).call({ id: newId() })],
])('NotExecuted after %s is an unknown outcome', async (_name, effect) => {
  const { runs, call } = counted(() => effect().then(() => Promise.reject(new NotExecuted('refused'))), {
    onUnknown: 'block',
  });
  const input = { id: newId() };
  expect((await failure(call(input))).name).toBe('OutcomeUnknown');
  await failure(call(input));
  expect(runs).toHaveLength(1);
});

test('a nested call’s NotExecuted does not speak for the work before it', async () => {
  const inner = counted(undefined, { name: 'inner' });
  const { runs, call } = counted(() => inner.call({ id: newId() }, { timeoutMs: 0 }), { onUnknown: 'block' });
  const input = { id: newId() };
  for (let delivery = 0; delivery < 2; delivery++) expect((await failure(call(input))).name).toBe('OutcomeUnknown');
  expect([runs.length, inner.runs.length]).toEqual([1, 0]);
});

test('calls that failed work has left under way are aborted', async () => {
  const { runs, call } = counted(failsOnce(new Error('one of two calls failed')));
  await failure(call({ id: newId() }));
  expect(runs[0].signal.aborted).toBe(true);
});

test('a decline is stored and replayed', async () => {
  const { runs, call } = counted(failsOnce(new Declined('no funds', { details: { code: 51 } })));
  const input = { id: newId() };
  for (let delivery = 0; delivery < 2; delivery++) {
    expect(await failure(call(input))).toMatchObject({ name: 'Declined', message: 'no funds', details: { code: 51 } });
  }
  expect(runs).toHaveLength(1);
});

test.each([undefined, null, 'text', Object.create(null)])('a throw of %p is an unknown outcome', async (thrown) => {
  const { runs, call } = counted(() => Promise.reject(thrown), { onUnknown: 'block' });
  const input = { id: newId() };
  expect(await failure(call(input))).toBe(thrown);
  expect((await failure(call(input))).name).toBe('OutcomeUnknown');
  expect(runs).toHaveLength(1);
});

describe('reconcile', () => {
  async function inDoubt(reconcile, settleSeconds) {
    const operation = counted(failsOnce(new Error('lost reply')), {
      onUnknown: 'reconcile',
      reconcile,
      settleSeconds,
      timeoutSeconds: 3,
    });
    const input = { id: newId() };
    await failure(operation.call(input));
    return { ...operation, input };
  }

  test('takes what it finds as the output', async () => {
    const { runs, call, input } = await inDoubt((_input, { downstreamKey }) => `found ${downstreamKey}`, 60);
    expect(await call(input)).toBe(`found ${runs[0].downstreamKey}`);
    expect(await call(input)).toBe(`found ${runs[0].downstreamKey}`);
    expect(runs).toHaveLength(1);
  });

  test('takes false for neither an output nor "not found"', async () => {
    const { runs, call, input } = await inDoubt(() => false, 0);
    expect((await failure(call(input))).message).toContain('returned false');
    expect([(await store.record(input.id)).state, runs.length]).toEqual(['unknown', 1]);
  });

  test('stores a decline that it finds', async () => {
    const { runs, call, input } = await inDoubt(() => Promise.reject(new Declined('no funds')), 60);
    expect((await failure(call(input))).name).toBe('Declined');
    expect(runs).toHaveLength(1);
  });

  test('stays unknown while the lookup fails, even with NotExecuted', async () => {
    const { runs, call, input } = await inDoubt(() => Promise.reject(new NotExecuted('down')), 0);
    for (let delivery = 0; delivery < 2; delivery++) expect((await failure(call(input))).name).toBe('OutcomeUnknown');
    expect(runs).toHaveLength(1);
  });

  test('does not believe "not found" within the settle time', async () => {
    const { runs, call, input } = await inDoubt(() => undefined, 60);
    const error = await failure(call(input));
    expect(error.name).toBe('OutcomeUnknown');
    expect(error.retryAfterMs).toBeGreaterThan(30_000);
    expect((await failure(call(input, { run: 1 }))).name).toBe('OutcomeUnknown');
    expect(runs).toHaveLength(1);
  });

  test('counts the settle time from the end of the lease, however early the attempt failed', async () => {
    const { runs, call } = counted(failsOnce(new Error('reset')), {
      onUnknown: 'reconcile',
      reconcile: () => undefined,
      settleSeconds: 0,
      timeoutSeconds: 300,
    });
    const input = { id: newId() };
    await failure(call(input));
    expect((await failure(call(input))).retryAfterMs).toBeGreaterThan(200_000);
    expect(runs).toHaveLength(1);
  });

  test('goes by when the lookup began, and lookups do not put the settle time off', async () => {
    const lookups: number[] = [];
    const slowLookup = async () => {
      lookups.push(Date.now());
      await sleep(700);
    };
    const { runs, call, input } = await inDoubt(slowLookup, 1);
    const { unknownSince } = await store.record(input.id);
    expect(await eventually(() => call(input))).toBe('second');
    expect(lookups.at(-1)).toBeGreaterThan(unknownSince + 1000);
    expect(runs).toHaveLength(2);
  });

  test('must be declared together with its function', () => {
    expect(() => idempotent(declare({ onUnknown: 'reconcile' }), () => 1)).toThrow(/without a function/);
    expect(() => idempotent(declare(), () => 1, { reconcile: () => 1 })).toThrow(/never calls/);
  });
});

describe('in Lambda', () => {
  test('work that ignores its signal is never left behind, and its late result is stored', async () => {
    const late = async (_input, { signal }) => {
      await new Promise((aborted) => signal.addEventListener('abort', aborted));
      return sleep(300, 'late');
    };
    const input = { id: newId() };
    expect(await lambdaHandler(declare({ timeoutSeconds: 3 }), late)(input, lambdaContext(60_000))).toBe('late');
    expect(await counted().call(input)).toBe('late');
  });

  test('a decline’s details are not among what Lambda logs of an error', async () => {
    const handler = lambdaHandler(declare(), () => Promise.reject(new Declined('no', { details: { card: '4242' } })));
    const error = await failure(handler({ id: newId() }, lambdaContext(60_000)));
    expect(error.details).toEqual({ card: '4242' });
    expect(JSON.stringify({ ...error })).not.toContain('4242');
  });

  test.each([
    [new Declined('no'), 'Declined'],
    [new NotExecuted('down'), 'NotExecuted'],
    [new RangeError('bug'), 'OutcomeUnknown'],
    [Object.assign(new Error('nested'), { name: 'IdempotencyInconsistentStateError' }), 'OutcomeUnknown'],
  ])('%p leaves the function as %s', async (thrown, name) => {
    let runs = 0;
    const handler = lambdaHandler(declare(), () => Promise.reject(thrown).finally(() => runs++));
    const error = await failure(handler({ id: newId() }, lambdaContext(30_000)));
    expect([error.name, runs]).toEqual([name, 1]);
    expect(error.message).toContain(thrown.message);
  });
});
