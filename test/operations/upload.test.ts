import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SQS } from '@aws-sdk/client-sqs';
import { listDeadLetters, pageOfDeadLetters } from '../../lib/operations/index.js';
import { makePayments, toCsv } from '../support/app.js';
import { startIncidents } from './support.js';

const folder = mkdtempSync(join(tmpdir(), 'onceflow-upload-'));
let app;
beforeAll(async () => {
  app = await startIncidents();
});
afterAll(async () => {
  await app.stop();
  rmSync(folder, { recursive: true });
});

function upload(name, content) {
  writeFileSync(join(folder, name), content);
  return app.cli('upload', join(folder, name), '--wait', '--timeout', '100', '--json');
}

/** An error of this name sends the message that meets it to the dead-letter queue at once. */
const refuseWritesOf = (text) =>
  app.faults.add({
    action: 'PutItem',
    when: ({ body }) => body.includes(text) && !body.includes('details#'),
    fault: { status: 400, body: { __type: 'InputInvalid', message: 'Refused by the test.' } },
  });

test('--wait ends when the rest is done and a row was set aside, but waits for a row that is only slow', async () => {
  const [paid, dead, slow] = makePayments(3, 'row');
  refuseWritesOf(`local#${dead.paymentId}`);
  const when = ({ body }) => body.includes(`local#${slow.paymentId}`);
  app.faults.add({ action: 'PutItem', when, fault: 'delay-request', ms: 4000, times: 1 });
  const rejected = { ...paid, paymentId: 'rejected', amountMinor: -1 };
  expect(await upload('rows.csv', toCsv([rejected, paid, paid, dead, slow]))).toMatchObject({
    code: 1,
    json: { files: [expect.not.objectContaining({ stopped: expect.anything() })] },
    stdout: expect.stringMatching(/"completed":2,.*"setAside":1/),
  });
  await app.expectPaidOnce([paid, slow]);
  expect((await listDeadLetters(app.deployment)).messages).toMatchObject([
    { body: expect.stringContaining(dead.paymentId) },
  ]);
});

test('--wait ends when the file was set aside, and not for the dead letters of another file', async () => {
  const fault = refuseWritesOf('!upload#');
  const { code, json } = await upload('dead file.csv', toCsv(makePayments(1)));
  fault.remove();
  expect({ code, ...json }).toMatchObject({ code: 1, files: [{ stopped: 'set aside' }] });

  app.faults.add({ action: 'GetObject', fault: 'delay-request', ms: 4000, times: 1 });
  expect(await upload('dead file.csv', toCsv(makePayments(1)))).toMatchObject({ code: 0 });
});

test('a full list of dead letters waits for no empty queue, and their pages give each once', async () => {
  const QueueUrl = app.part('queue', 'payments-rows').deadLetterUrl;
  const bodies = Array.from({ length: 230 }, (_, index) => `letter ${index}`);
  const sqs = new SQS(app.clientConfig);
  for (const MessageBody of bodies) await sqs.sendMessage({ QueueUrl, MessageBody });
  const waits = [];
  const stop = app.faults.observe(({ action, caller, body }) => {
    if (action === 'ReceiveMessage' && !caller) waits.push(JSON.parse(body).QueueUrl);
  });
  const { deadLetterUrl: emptied } = app.part('queue', 'payments-files');
  await sqs.purgeQueue({ QueueUrl: emptied });
  expect((await listDeadLetters(app.deployment)).messages).toHaveLength(100);
  stop();
  expect(new Set(waits)).toEqual(new Set([QueueUrl]));

  const pages = [];
  do {
    const after = pages.at(-1)?.next;
    pages.push(await pageOfDeadLetters(app.deployment, { error: 'Unrecorded' }, { limit: 100, after }));
  } while (pages.at(-1).next);
  expect(pages.map(({ items, total }) => `${items.length}/${total}`)).toEqual(['100/230', '100/230', '30/230']);
  expect(pages.flatMap(({ items }) => items.map(({ body }) => body)).sort()).toEqual(bodies.sort());
});
