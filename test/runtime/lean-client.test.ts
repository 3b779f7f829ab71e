import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb';
import { goOffline } from '../../lib/local/offline-env.js';
import { leanClient } from '../../lib/runtime/lean-client.js';
import { failure, gate } from '../support/store.js';

const original = { ...process.env };
let server;
let serve;

beforeEach(async () => {
  server = createServer(async (request, response) => serve(await json(request), request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  Object.assign(goOffline(process.env), { AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}` });
});

afterEach(() => {
  process.env = { ...original };
  server.closeAllConnections();
  server.close();
});

const get = (client, id, abortSignal?) =>
  client.send(new GetItemCommand({ TableName: 'records', Key: { pk: { S: id } } }), { abortSignal });

test('a signal ends its own request and no other, though they share their middleware', async () => {
  const [arrived, closed] = [gate(), gate()];
  serve = async ({ Key }, request, response) => {
    if (Key.pk.S === 'hangs') {
      request.socket.on('close', closed.open);
      return arrived.open();
    }
    await closed.opened;
    response.end(JSON.stringify({ Item: Key }));
  };
  const client = leanClient(DynamoDBClient);
  const controller = new AbortController();
  const before = get(client, 'before', new AbortController().signal);
  const hanging = failure(get(client, 'hangs', controller.signal));
  const after = get(client, 'after');
  await arrived.opened;
  controller.abort();

  expect((await hanging).name).toBe('AbortError');
  expect([(await before).Item.pk.S, (await after).Item.pk.S]).toEqual(['before', 'after']);
});

test('it makes one attempt, and its error has the status and the name', async () => {
  let requests = 0;
  serve = (_body, _request, response) => {
    requests++;
    response.writeHead(500).end(JSON.stringify({ __type: 'com.amazonaws.dynamodb.v20120810#InternalServerError' }));
  };
  const error = await failure(get(leanClient(DynamoDBClient), 'a'));
  expect([error.name, error.$metadata.httpStatusCode, requests]).toEqual(['InternalServerError', 500, 1]);
});

test('it signs as the environment says, at the service’s own endpoint', async () => {
  Object.assign(process.env, {
    AWS_REGION: 'eu-west-2',
    AWS_ACCESS_KEY_ID: 'someone',
    AWS_SESSION_TOKEN: 'token',
    AWS_ENDPOINT_URL_DYNAMODB: `${process.env.AWS_ENDPOINT_URL}/own`,
  });
  let seen;
  serve = (_body, { url, headers }, response) => {
    seen = { url, ...headers };
    response.end('{}');
  };
  await get(leanClient(DynamoDBClient), 'a');
  expect(seen).toMatchObject({
    url: '/own/',
    authorization: expect.stringMatching(/Credential=someone\/\d{8}\/eu-west-2\/dynamodb\//),
    'x-amz-security-token': 'token',
  });
});
