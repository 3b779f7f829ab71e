import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { goOffline } from '../../lib/local/offline-env.js';
import { visit } from '../../lib/operations/queue-visit.js';

test('a long FIFO queue is emptied, though its group is shut while a batch of it is out', async () => {
  const queue = Array.from({ length: 250 }, (_, index) => ({ MessageId: `m${index}`, MD5OfBody: hash('md5', '') }));
  let out = false;
  const server = createServer(async (request, response) => {
    await json(request);
    const Messages = out ? [] : queue.slice(0, 10);
    out = true;
    response.end(JSON.stringify({ Messages }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const original = { ...process.env };
  goOffline(process.env, `http://127.0.0.1:${server.address().port}`);
  try {
    await visit({ clientConfig: {} }, `${process.env.AWS_ENDPOINT_URL}/0/dead.fifo`, {
      wantsMore: () => true,
      async offer(messages, removed) {
        if (messages.length === 0) return;
        await sleep(20);
        messages.forEach(removed);
        queue.splice(0, messages.length);
        out = false;
      },
    });
  } finally {
    process.env = original;
    server.closeAllConnections();
    server.close();
  }
  expect(queue.length).toBe(0);
});
