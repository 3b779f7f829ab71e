import { SFN } from '@aws-sdk/client-sfn';
import { defineOperation, idempotent } from '../../lib/index.js';
import {
  applyCleanup,
  applyHold,
  applyResolve,
  listAudit,
  listHolds,
  planCleanup,
  planHold,
  planRedrive,
  planRelease,
  planResolve,
  show,
  status,
} from '../../lib/operations/index.js';
import { eventually, startApp } from '../../lib/testing/index.js';
import { connectTo, SETTINGS, shortcuts } from './support.js';

let app;
let deployment;
let act;
beforeAll(async () => {
  app = await startApp({
    app: 'test/operations/fixtures/app.mjs',
    settings: SETTINGS,
    ttlSweepSeconds: 0,
    ttlSwitchSeconds: 0,
  });
  // Keeps this process's own results out of its cache, so that each replay is the table's.
  deployment = await connectTo({ env: { ...app.env, ONCEFLOW_MEMORY_CACHE_BYTES: '0' } });
  act = shortcuts(deployment);
});
afterAll(() => app.stop());

/** Starts a workflow by hand, and waits until it is in `state`. */
async function start(name, input, state) {
  const { stateMachineArn } = app.parts.find((part) => part.kind === 'workflow' && part.name === name);
  await new SFN(app.clientConfig).startExecution({ stateMachineArn, input: JSON.stringify({ team: 'a', ...input }) });
  const key = `a#${input.id}`;
  await eventually(async () =>
    expect((await show(deployment, key)).workflows).toContainEqual(expect.objectContaining({ name, state })),
  );
  return key;
}

const effectsOf = async (id) => (await app.logs()).flatMap(({ text }) => text.match(`EFFECT ${id} (.*)`)?.[1] ?? []);
const resolve = async (request) => applyResolve(deployment, await planResolve(deployment, request));
const booked = (id, room) => JSON.stringify({ team: 'a', id, room });

describe('resolve', () => {
  test.concurrent('--done checks the output, and the step never runs again', async () => {
    const key = await start('meetings', { id: 'done', trouble: 'crash' }, 'unknown');
    expect(await planRedrive(deployment, { keys: [key] })).toMatchObject({ restartable: 0, blocked: 1 });
    expect((await show(deployment, key)).next.map(({ command }) => command)).toContain(
      "onceflow resolve 'a#done' book --not-done",
    );
    await expect(resolve({ key, step: 'book', done: booked('done', 'nine') })).rejects.toThrow(
      /no output of book: output.room/,
    );

    await resolve({ key, step: 'book', done: booked('done', 9) });
    expect((await planResolve(deployment, { key, step: 'book', done: booked('done', 9) })).changes).toBe(false);
    expect((await show(deployment, key)).workflows[0].state).toBe('failed');
    expect(await act.redrive({ keys: [key] })).toMatchObject({ completed: 1 });
    expect(await effectsOf('done')).toEqual(['book']);
    expect((await show(deployment, key)).workflows[0].steps[1]).toMatchObject({
      output: { room: 9 },
      settledBy: 'operator',
      expiresAt: expect.any(Number),
    });
    const { items } = await listAudit(deployment, { key });
    expect(items.at(-1).command).toBe("onceflow resolve 'a#done' book --done '…'");
    expect(JSON.stringify(items)).not.toContain('room');
    await expect(resolve({ key, step: 'book', done: booked('done', 1) })).rejects.toThrow('has gone on with that');
  });

  test.concurrent('--not-done lets the step run', async () => {
    const key = await start('meetings', { id: 'undone', trouble: 'crash' }, 'unknown');
    await eventually(() => resolve({ key, step: 'book', notDone: true }));
    expect(await act.redrive({ keys: [key] })).toMatchObject({ completed: 1 });
    expect(await effectsOf('undone')).toEqual(['book', 'book']);
  });

  test.concurrent('mends an output that failed its schema, but cannot deny that it ran', async () => {
    const key = await start('meetings', { id: 'garbled', trouble: 'garbled' }, 'failed');
    expect(await act.redrive({ keys: [key] })).toMatchObject({ restarted: 0, blocked: 1 });
    await expect(resolve({ key, step: 'book', notDone: true })).rejects.toThrow('did run');
    await resolve({ key, step: 'book', done: booked('garbled', 7) });
    expect(await act.redrive({ keys: [key] })).toMatchObject({ completed: 1 });
    expect(await effectsOf('garbled')).toEqual(['book']);
  });

  test.concurrent("settles a fan-out's child, which blocks its workflow until then", async () => {
    const key = await start('meetings', { id: 'fan', guests: ['ann', 'flaky', 'bo'] }, 'failed');
    expect((await planRedrive(deployment, { keys: [key] })).groups).toMatchObject([
      { blocked: 'The outcome of invite needs onceflow resolve.' },
    ]);
    await resolve({ key, step: 'invite#flaky', done: '"sent"' });
    expect(await act.redrive({ keys: [key] })).toMatchObject({ completed: 1 });
    expect(await effectsOf('fan')).toEqual(['invite ann', 'invite flaky', 'invite bo', 'book']);
  });

  test.concurrent("minds a live claim, and an operation's own settle time and retention", async () => {
    const wire = defineOperation({
      name: 'wire',
      key: 'id',
      onUnknown: 'block',
      settleSeconds: 3600,
      retentionDays: 400,
    });
    let hangUp;
    const wireOnce = idempotent(wire, () => new Promise((_, reject) => (hangUp = reject)));
    const call = wireOnce({ id: 'outside' }).catch((error) => error);
    await eventually(() => hangUp !== undefined);
    const request = { key: 'outside', step: 'wire' };
    await expect(resolve({ ...request, notDone: true })).rejects.toThrow('is being run');
    await expect(act.forget({ key: 'outside' })).rejects.toThrow('under a live claim');
    hangUp(new Error('No answer.'));
    await call;

    const listed = async () => (await status(deployment)).operations.filter(({ step }) => step === 'wire');
    expect((await status(deployment, { step: 'wire', state: 'failed' })).operations).toEqual([]);
    expect(await listed()).toMatchObject([{ standing: 'unknown', keys: ['outside'] }]);
    await expect(resolve({ ...request, notDone: true })).rejects.toThrow(/may still land. Look again in 3\d\d\d s/);
    await resolve({ ...request, done: '{"id":"w-1"}' });
    expect(await wireOnce({ id: 'outside' })).toEqual({ id: 'w-1' });
    expect(await listed()).toEqual([]);
    expect((await show(deployment, 'outside')).operations[0].expiresAt).toBeGreaterThan(Date.now() + 399 * 86_400_000);
  });
});

test.concurrent('forget retires each workflow and child of a key', async () => {
  const input = { id: 'both', guests: ['ann'] };
  const run = () => Promise.all(['meetings', 'archives'].map((name) => start(name, input, 'completed')));
  await run();
  expect((await act.forget({ key: '["a","both"]' })).forgotten.sort()).toEqual([
    'archive',
    'book',
    'gather',
    'invite#ann',
  ]);
  await run();
  expect((await effectsOf('both')).sort()).toEqual(['archive', 'archive', 'book', 'book', 'invite ann', 'invite ann']);
});

test.concurrent('a key that could be read in two ways is refused, never guessed', async () => {
  const note = idempotent(defineOperation({ name: 'note', key: 'id', onUnknown: 'retry' }), ({ id }) => id);
  await note({ id: 'x#y' });
  expect((await show(deployment, 'x#y')).operations).toMatchObject([{ output: 'x#y' }]);
  await note({ id: ['x', 'y'] });
  await expect(show(deployment, 'x#y')).rejects.toThrow(`'["x#y"]' or '["x","y"]'`);
  expect((await show(deployment, '["x","y"]')).operations).toMatchObject([{ output: ['x', 'y'] }]);
});

test('a record past its time is still replayed with cleanup paused or under a hold, and otherwise goes', async () => {
  const runs = [];
  const brief = defineOperation({ name: 'brief', key: 'id', onUnknown: 'retry', retentionDays: 1 / 86_400 });
  const once = idempotent(brief, ({ id }) => runs.push(id));
  const deliver = async () => {
    await app.expire();
    for (const id of ['held', 'loose']) await once({ id });
  };
  await applyCleanup(deployment, await planCleanup(deployment, { action: 'pause' }));
  await deliver();
  await eventually(async () => (await planCleanup(deployment, { action: 'resume' })).expired === 2);
  await deliver();
  expect(runs).toEqual(['held', 'loose']);

  await applyHold(deployment, await planHold(deployment, { keys: ['held'], reason: 'Disputed' }));
  expect(await status(deployment)).toMatchObject({ holds: 1, cleanup: { paused: true } });
  const resume = await planCleanup(deployment, { action: 'resume' });
  expect(resume.expired).toBe(1);
  await applyCleanup(deployment, resume);
  await eventually(async () => {
    await deliver();
    expect(runs).toEqual(['held', 'loose', 'loose']);
  });

  await applyHold(deployment, await planRelease(deployment, { keys: ['held'] }));
  expect((await listHolds(deployment)).total).toBe(0);
  expect((await show(deployment, 'held')).operations[0].expiresAt).toBeGreaterThan(Date.now() + 89 * 86_400_000);
});

test('a hold counts a key once, though its workflow and its children are each open', async () => {
  const since = new Date().toISOString();
  await start('meetings', { id: 'many', guests: ['flaky'] }, 'failed');
  expect(await planHold(deployment, { filter: { since } })).toMatchObject({ count: 1, examples: ['a#many'] });
});

test('a hold by filter outlasts the workflow, and the same filter releases it', async () => {
  const key = await start('meetings', { id: 'kept', trouble: 'crash' }, 'unknown');
  const request = { filter: { step: 'book', state: 'unknown' } };
  const expiries = async () => {
    const [workflow] = (await show(deployment, key)).workflows;
    return [workflow, ...workflow.steps].map(({ expiresAt }) => expiresAt);
  };
  await applyHold(deployment, await planHold(deployment, request));
  await resolve({ key, step: 'book', done: booked('kept', 3) });
  await act.redrive({ keys: [key] });
  expect(await expiries()).toEqual([null, null, null]);

  expect(await applyHold(deployment, await planRelease(deployment, request))).toMatchObject({ done: 1 });
  const [workflow, ...steps] = await expiries();
  expect(workflow).toBeGreaterThan(Date.now());
  expect(Math.min(...steps)).toBeGreaterThanOrEqual(workflow);
});
