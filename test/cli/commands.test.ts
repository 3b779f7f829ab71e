import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { defineOperation, idempotent } from '../../lib/index.js';
import { runCli } from '../../lib/testing/cli.js';
import { SETTINGS } from '../operations/support.js';

const folder = mkdtempSync(join(tmpdir(), 'onceflow-cli-'));
const file = (name, content) => {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
};
const HEADER = 'paymentId,customerId,amount,currency\n';
const own = {
  XDG_STATE_HOME: folder,
  AWS_CONFIG_FILE: file('config', ''),
  AWS_SHARED_CREDENTIALS_FILE: file('credentials', ''),
};

let local;
let env;
beforeAll(async () => {
  const args = ['dist/bin/cli.js', 'local', '--port', '0', '--json', '-c', `onceflow=${JSON.stringify(SETTINGS)}`];
  local = spawn(process.execPath, args, { env: { ...process.env, ...own }, stdio: ['ignore', 'pipe', 'inherit'] });
  const [line] = await once(createInterface(local.stdout), 'line');
  ({ env } = JSON.parse(line));
});
afterAll(() => {
  local.kill();
  rmSync(folder, { recursive: true });
});

const cliWith = (variables, ...args) => runCli({ ...env, ...own, ...variables }, args);
const cli = (...args) => cliWith({}, ...args);

test('a change is refused without a terminal or --yes, and shows its plan', async () => {
  await cli('sandbox', 'fault', 'charge', 'down', '--count', '1');
  const upload = await cli('upload', file('März run + 100%.csv', `${HEADER}p-1,c-1,12.50,EUR\n`), '--wait', '--json');
  expect(upload).toMatchObject({ code: 1, json: { files: [{ name: 'März run + 100%.csv', failed: 1 }] } });

  expect(await cli('redrive', '--json')).toMatchObject({
    code: 1,
    json: { applied: false, plan: { restartable: 1 } },
    stderr: expect.stringMatching(/12\.50 EUR will move.*Add --yes/s),
  });
  expect((await cli('status', '--json')).json).toMatchObject({ running: 0, failed: 1, unknown: 0 });
  expect(await cli('redrive', 'p-1', 'p-404', '--yes', '--wait', '--json')).toMatchObject({
    code: 1,
    json: { applied: true, completed: 1, plan: { missing: ['p-404'] } },
  });
  expect((await cli('sandbox', 'ledger', '--json')).json.calls).toEqual({ invoice: 1, charge: 2, receipt: 1 });
});

test('stored text cannot act on a terminal or in a spreadsheet', async () => {
  Object.assign(process.env, env);
  const key = '=1+1\x1b[2J\x9b\u202e';
  const fail = () => Promise.reject(new Error('bell\x07\r\n0 failed'));
  await idempotent(defineOperation({ name: 'odd', key: 'id', onUnknown: 'block' }), fail)({ id: key }).catch(() => {});

  const [status, shown, json, csv] = await Promise.all([
    cli('status'),
    cli('show', key),
    cli('show', key, '--json'),
    cli('status', '--csv'),
  ]);
  for (const { stdout } of [status, shown, json, csv])
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(status.stdout).toContain('bell\\u0007\\u000d\\u000a0 failed');
  expect(status.stdout).toContain("onceflow show $'=1+1\\x1b[2J");
  expect(json.json.key).toBe(key);
  expect(csv.stdout).toContain("\n'=1+1");
});

test('check exits 1 on a rejected row or an unreadable file, and names the cause', async () => {
  expect(await cli('check', file('mixed.csv', `${HEADER}p-1,c-1,1.00,EUR\np-2,c-1,-1,EUR\n`), '--json')).toMatchObject({
    code: 1,
    json: { payments: [{ paymentId: 'p-1', amountMinor: 100 }], rejected: [{ line: 3 }] },
  });
  expect(await cli('check', join(folder, 'none.csv'), '--json')).toMatchObject({
    code: 1,
    json: { payments: [], error: expect.stringContaining('does not exist') },
  });
});

test('no file is uploaded if one of them is missing', async () => {
  const { code, stdout, stderr } = await cli('upload', file('good.csv', HEADER), join(folder, 'none.csv'));
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toContain('none.csv does not exist. Nothing was uploaded.');
});

test.each([
  [[], 'Name a command'],
  [['redrive', '--canary', '0'], 'whole number above 0'],
  [['redrive', '--error', '', '--yes'], '--error is empty'],
  [['redrive', '--step', 'chrage'], 'There is no step "chrage"'],
  [['release', '--step', 'chrage'], 'There is no step "chrage"'],
  [['rerun', 'p-1', '--from', 'charge'], '--reason'],
  [['hold', '--yes'], 'Say what to hold'],
])('wrong usage exits 2, as JSON too: %j', async (args, says) => {
  expect(await cli(...args, '--json')).toMatchObject({ code: 2, json: { error: expect.stringContaining(says) } });
});

test.each(['redrive --yes', 'hold --state failed', 'release'])(
  '%s refuses a file that was never uploaded, and takes one with nothing open',
  async (command) => {
    const args = command.split(' ');
    expect(await cli(...args, '--file', 'marhc.csv')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('No upload has the id or name "marhc.csv"'),
    });
    expect((await cli(...args, '--file', 'März run + 100%.csv')).code).toBe(0);
  },
);

test('a monitor may ask for a step or a file that is not known yet', async () => {
  for (const filter of ['--step', '--file']) {
    expect(await cli('status', filter, 'later', '--json')).toMatchObject({ code: 0, json: { failed: 0 } });
  }
});

const NO_KEYS = { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '' };
const NO_REGION = { AWS_REGION: '', AWS_DEFAULT_REGION: '' };

test.each([
  [{ ONCEFLOW_ENV: 'prod' }, /^There is no environment "prod" in us-east-1, only local: .*\.\n$/],
  [NO_KEYS, /^No AWS credentials were found .*\.\n$/],
  [NO_REGION, /^No AWS Region is set: .*\.\n$/],
])('a deployment that cannot be found gets one sentence: %j', async (variables, sentence) => {
  expect(await cliWith(variables, 'status')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(sentence),
  });
});

test('--profile gives the credentials and the Region, and the audit trail names its user', async () => {
  const AWS_CONFIG_FILE = file(
    'profiles',
    '[profile night]\nregion=us-east-1\naws_access_key_id=night\naws_secret_access_key=x\n',
  );
  const { json } = await cliWith(
    { ...NO_REGION, AWS_CONFIG_FILE },
    'hold',
    'p-1',
    '--profile',
    'night',
    '--yes',
    '--json',
  );
  expect(json.plan.command).toBe('onceflow hold p-1 --profile night');
  expect((await cli('audit', 'p-1', '--json')).json.entries[0].by).toMatch(/user\/night$/);
});

test('the stacks are read to the last page, and a Region with none says so', async () => {
  const tokens = [];
  const server = createServer(async (request, response) => {
    tokens.push(new URLSearchParams(await text(request)).get('NextToken'));
    const next = tokens.length < 3 ? `<NextToken>page-${tokens.length}</NextToken>` : '';
    response.end(
      `<DescribeStacksResponse><DescribeStacksResult><Stacks/>${next}</DescribeStacksResult></DescribeStacksResponse>`,
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { stderr } = await cliWith(
    { AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}` },
    'status',
    '--region',
    'eu-north-1',
  );
  server.close();
  expect(tokens).toEqual([null, 'page-1', 'page-2']);
  expect(stderr).toContain('nor any other, in eu-north-1: check --region');
});

test("DynamoDB's once-an-hour rule is explained when it refuses a switch", async () => {
  expect((await cli('cleanup', 'pause', '--yes', '--json')).json).toMatchObject({ paused: true });
  expect(await cli('cleanup', 'resume', '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('up to an hour'),
  });
});

test('--local finds the running app, until it has stopped', async () => {
  const status = () => runCli({ ...own, ONCEFLOW_TABLE: '', ONCEFLOW_ENV: 'prod' }, ['status', '--local', '--json']);
  expect((await status()).json).toMatchObject({ env: 'local', holds: 1 });
  local.kill('SIGINT');
  expect(await once(local, 'exit')).toEqual([0, null]);
  expect(readdirSync(join(folder, 'onceflow'))).toEqual([]);
  expect(await status()).toMatchObject({
    code: 1,
    json: { error: expect.stringContaining('No local app is running') },
  });
});
