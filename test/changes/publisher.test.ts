import { takeOff } from '../../lib/changes/outbox.js';
import { listOf, lists } from '../../lib/contract/keys.js';
import { readTunables } from '../../lib/contract/settings.js';
import { prepareRestart } from '../../lib/runtime/workflow-records.js';
import { cost, overlap } from '../../scripts/bench/publisher.js';
import { watchPublishing } from '../../scripts/support/publishers.js';
import { eventually, makePayments, startPayments } from '../support/app.js';

let app;
let run;
beforeAll(async () => {
  app = await startPayments();
  run = await watchPublishing(app);
});
afterEach(async () => {
  await run.killAll();
  for (const { faults } of [app, run]) faults.clear();
  run.accepted.length = 0;
});
afterAll(() => run.stop().then(app.stop));

const SHORT_LEASE = { ONCEFLOW_TIMEOUT_SECONDS: '4' };

const idsOf = (list) => list.map((each) => each.paymentId ?? each.payment.paymentId).sort();

async function expectNotifiedOnce(payments) {
  await run.emptied();
  expect(idsOf(await run.notifications())).toEqual(idsOf(payments));
}

test('a payment that completes and one that is declined are each published and acted on once', async () => {
  const payments = makePayments(2);
  await app.fault('charge', 'decline', { paymentIds: [payments[1]!.paymentId] });
  run.start();
  await app.upload(payments);
  await app.settled(payments);
  await expectNotifiedOnce(payments);
  expect(run.accepted.toSorted((a, b) => a.state.localeCompare(b.state))).toMatchObject([
    { state: 'completed', version: 1, payment: payments[0] },
    { state: 'declined', version: 1, payment: payments[1] },
  ]);
});

test('two publishers publish no change twice', async () => {
  expect(await overlap(run, 100, false)).toMatchObject({ lost: 0, publishedTwice: 0, notified: 100, notifiedTwice: 0 });
});

test.each([30, 300])('each of %d waiting changes takes three writes, and is read twice', async (changes) => {
  const { writesPerChange, itemsReadPerChange } = await cost(app, run, changes, 1);
  // With room for requests that a busy machine makes it repeat.
  expect([writesPerChange, itemsReadPerChange].map(Math.floor)).toEqual([3, 2]);
});

test('a wait for the list to empty reads one change at each look, however many wait', async () => {
  const payments = makePayments(64);
  await run.finish(payments);
  const counts = [];
  const unwatch = app.faults.observe(({ action, body }, reply) => {
    if (action === 'Query' && body.includes(lists.finished('payments'))) counts.push(JSON.parse(reply.body).Count);
  });
  await expect(run.emptied(1)).rejects.toThrow();
  unwatch();
  expect(counts.filter((count) => count > 0).join()).toMatch(/^1(,1)*$/);
  run.start();
  await expectNotifiedOnce(payments);
});

test('while publishing is slow, it takes one change at a time', async () => {
  const payments = makePayments(40);
  await run.finish(payments);
  run.batches.length = 0;
  const slow = run.faults.add({ action: 'PutEvents', fault: 'delay-reply', ms: 1100 });
  run.start(SHORT_LEASE);
  // It starts with ten at once.
  await eventually(() => run.accepted.length >= 12, { intervalMs: 10 });
  expect(run.batches.slice(-2)).toEqual([1, 1]);
  slow.remove();
  await expectNotifiedOnce(payments);
});

test('it leaves a shard in which it meets another publisher, and goes past that one if it is stuck', async () => {
  const shardOf = ({ paymentId }) => listOf('dev', lists.finished('payments'), paymentId);
  const candidates = makePayments(1500);
  const payments = candidates.filter((payment) => shardOf(payment) === shardOf(candidates[0])).slice(0, 40);
  await run.finish(payments);
  const stuck = run.faults.add({ action: 'PutEvents', fault: 'hang-reply' });
  run.start({ ONCEFLOW_TIMEOUT_SECONDS: '600' });
  await eventually(() => run.accepted.length === 10);
  await run.killAll();
  stuck.remove();
  const second = run.start();
  await eventually(() => run.accepted.length === 40);
  expect(idsOf(run.accepted)).toEqual(idsOf(payments));
  second.process.kill('SIGTERM');
  await second.exited;
  // The ten stuck changes are met at the look that it gave up, and again at the next.
  expect(second.lines().at(-1).skipped).toBeGreaterThanOrEqual(20);
  for (const record of await app.records(payments)) if (record.list) await takeOff(app.table, record);
  await expectNotifiedOnce(payments);
});

test('with one of two killed at random, none is lost and the consumer acts once on each', async () => {
  expect(await overlap(run, 60, true, SHORT_LEASE)).toMatchObject({ lost: 0, notified: 60, notifiedTwice: 0 });
});

test('a publisher killed just after publishing repeats the event under the same id, and the consumer acts once', async () => {
  const payments = makePayments(1);
  await run.finish(payments);
  run.faults.add({ action: 'PutEvents', fault: 'hang-reply', times: 1 });
  run.start(SHORT_LEASE);
  await eventually(() => run.accepted.length === 1);
  await run.killAll();
  run.start();
  await expectNotifiedOnce(payments);
  expect(run.accepted).toEqual([run.accepted[0], run.accepted[0]]);
});

test('a change that was published but not taken off the list is not published again', async () => {
  const payments = makePayments(1);
  await run.finish(payments);
  const stuck = app.faults.add({ action: 'UpdateItem', body: 'REMOVE #list', fault: 'hang-request' });
  run.start();
  await eventually(() => stuck.hits > 0);
  await run.killAll();
  stuck.remove();
  run.start();
  await expectNotifiedOnce(payments);
  expect(run.accepted).toHaveLength(1);
});

test('entries that fail under an HTTP 200 are sent again, and only those', async () => {
  const payments = makePayments(30);
  await run.finish(payments);
  let spoiled = 0;
  const spoilFirstEntry = (call) => {
    const request = JSON.parse(call.body);
    request.Entries[0].Detail = '!'.repeat(request.Entries[0].Detail.length);
    call.body = Buffer.from(JSON.stringify(request).padEnd(call.body.length));
    return true;
  };
  run.faults.add({
    action: 'PutEvents',
    fault: 'delay-reply',
    ms: 0,
    when: (call) => spoiled++ < 2 && spoilFirstEntry(call),
  });
  const publisher = run.start();
  await expectNotifiedOnce(payments);
  expect(idsOf(run.accepted)).toEqual(idsOf(payments));
  expect(JSON.stringify(publisher.lines())).toContain('MalformedDetail');
});

test('a change that the index shows after later ones is not lost', async () => {
  const [late] = makePayments(1);
  const later = makePayments(20);
  await run.finish([late]);
  const [{ list }] = await app.records([late]);
  const lag = app.faults.add({ action: 'Query', body: `"${list}"`, fault: { status: 200, body: { Items: [] } } });
  await run.finish(later);
  run.start();
  await eventually(() => run.accepted.length > 0 && lag.hits > 1);
  expect(idsOf(run.accepted)).not.toContain(late!.paymentId);
  lag.remove();
  await expectNotifiedOnce([late, ...later]);
});

test('an ending that a rerun replaced before it was published still goes out, as does the next', async () => {
  const payments = makePayments(1);
  await app.upload(payments);
  const [first] = await app.settled(payments);
  await prepareRestart({ table: app.table, tunables: readTunables(app.env) }, first);
  await run.finish(payments);
  run.start();
  await expectNotifiedOnce([...payments, ...payments]);
  const [older, newer] = run.accepted.toSorted((a, b) => a.version - b.version);
  expect([older.version, newer.version > 1, run.accepted.length]).toEqual([1, true, 2]);
});

test('on SIGTERM it records what is under way and exits with 0, and its successor repeats nothing', async () => {
  const payments = makePayments(80);
  await run.finish(payments);
  const slow = run.faults.add({ action: 'PutEvents', fault: 'delay-reply', ms: 1000 });
  const publisher = run.start();
  await eventually(() => slow.hits > 0, { intervalMs: 10 });
  publisher.process.kill('SIGTERM');
  expect(await publisher.exited).toBe(0);
  expect(publisher.lines().at(-1)).toMatchObject({ published: run.accepted.length, failed: 0 });
  slow.remove();
  run.start();
  await expectNotifiedOnce(payments);
  expect(idsOf(run.accepted)).toEqual(idsOf(payments));
});

test.each([
  [{ EVENT_BUS_NAME: 'mistyped' }, 'There is no event bus mistyped'],
  [{ ONCEFLOW_TABLE: 'mistyped' }, 'ResourceNotFoundException'],
  [{ EVENT_BUS_NAME: '' }, 'EVENT_BUS_NAME is not set'],
])('with %j it exits with 1 and says why', async (env, reason) => {
  const publisher = run.start(env);
  expect(await publisher.exited).toBe(1);
  expect(JSON.stringify(publisher.lines())).toContain(reason);
});
