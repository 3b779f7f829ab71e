import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb';
import { goOffline } from '../../lib/local/offline-env.js';
import { leanClient } from '../../lib/runtime/lean-client.js';
import { failure, gate } from '../support/store.js';

const original = { ...process.env };
const bodyOf = (request) => (request.headers['x-amz-target'] ? json(request) : text(request));
let server;
let serve;

beforeEach(async () => {
  server = createServer(async (request, response) => serve(await bodyOf(request), request, response));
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

test('a signal does not end the search for credentials, which other requests wait for', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'onceflow-profile-'));
  const profiles = [
    '[profile role]\nrole_arn=arn:aws:iam::123456789012:role/payer\nsource_profile=base',
    '[profile base]\naws_access_key_id=local\naws_secret_access_key=local',
  ];
  writeFileSync(join(folder, 'config'), profiles.join('\n'));
  Object.assign(process.env, { AWS_PROFILE: 'role', AWS_CONFIG_FILE: join(folder, 'config'), AWS_ACCESS_KEY_ID: '' });
  const controller = new AbortController();
  const role = '<AccessKeyId>assumed</AccessKeyId><SecretAccessKey>local</SecretAccessKey>';
  serve = (_body, { headers }, response) => {
    if (headers['x-amz-target']) return response.end(JSON.stringify({ Item: { by: { S: headers.authorization } } }));
    controller.abort();
    response.end(
      `<AssumeRoleResponse><AssumeRoleResult><Credentials>${role}</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
    );
  };
  const client = leanClient(DynamoDBClient);
  const [first, second] = await Promise.allSettled([get(client, 'a', controller.signal), get(client, 'b')]);
  rmSync(folder, { recursive: true });

  expect(first).toMatchObject({ reason: { name: 'AbortError' } });
  expect(second).toMatchObject({ value: { Item: { by: { S: expect.stringContaining('Credential=assumed/') } } } });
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
