// Users' tables hold these values. A change that breaks this test makes duplicates run again.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { canonicalJson, fingerprintOf } from '../../lib/contract/fingerprint.js';
import { downstreamKeyOf, encodeKey, listOf, lists, partitionOf, slotOf, sortKeys } from '../../lib/contract/keys.js';
import { executionName, startOfExecution } from '../../lib/contract/step-protocol.js';

const sha256 = (text, encoding) => createHash('sha256').update(text).digest(encoding);
const payment = { paymentId: 'p-1', customerId: 'Müller', amountMinor: 1999, currency: 'EUR' };
const item = { pk: 'prod#p-1', sk: 'op#charge' };

test.each([
  ['p-1', 'p-1'],
  [42, '42'],
  [['acme', 'März 100%', 7], 'acme#März 100%25#7'],
  [['a#b', 'c'], 'a%23b#c'],
  ['x'.repeat(400), 'x'.repeat(400)],
  ['x'.repeat(401), `${'x'.repeat(80)}%~${sha256('x'.repeat(401), 'base64url')}`],
])('the stored form of key %#', (key, stored) => {
  expect(encodeKey(key)).toBe(stored);
});

test('the stored form of an item’s key', () => {
  expect({ pk: partitionOf('prod', 'p-1'), sk: sortKeys.operation(slotOf('charge')) }).toEqual(item);
  expect(sortKeys.operation(slotOf('notify', '3'))).toBe('op#notify#3');
  expect(sortKeys.workflow('payments')).toBe('workflow#payments');
  expect(listOf('prod', lists.open('payments'), 'p-1')).toMatchInlineSnapshot(`"prod#open#payments#14"`);
});

test('the stored form of a fingerprint, a downstream key and an execution’s name', () => {
  const canonical = '{"amountMinor":1999,"currency":"EUR","customerId":"Müller","paymentId":"p-1"}';
  const fingerprint = fingerprintOf(payment);
  expect(fingerprint).toBe(sha256(canonical, 'base64url'));
  expect(downstreamKeyOf(item, { generation: 5, run: 2 }, fingerprint)).toBe(
    sha256(`["prod#p-1","op#charge",5,2,"${fingerprint}"]`, 'hex'),
  );
  const record = { pk: 'prod#p-1', sk: 'workflow#payments', key: 'p-1', generation: 0, createdAt: 1 };
  expect(executionName(record, 3)).toBe(
    `p-1-of${sha256('["prod#p-1","workflow#payments",0,1]', 'hex').slice(0, 20)}-3`,
  );
});

test('different keys never share a stored form, which always fits an execution’s name', () => {
  const part = fc.string({
    unit: fc.constantFrom('a', '#', '%', '2', '3', '5', '~', 'é', '😀'),
    minLength: 1,
    maxLength: 4,
  });
  const key = fc.array(
    fc.oneof(
      part,
      part.map((text) => text.repeat(150)),
    ),
    { minLength: 1, maxLength: 3 },
  );
  const seen = new Map();
  fc.assert(
    fc.property(key, (parts) => {
      const stored = encodeKey(parts);
      expect(seen.get(stored) ?? parts).toEqual(parts);
      seen.set(stored, parts);
      expect(Buffer.byteLength(stored)).toBeLessThanOrEqual(400);
      const record = { ...item, key: stored, generation: 0, createdAt: 1 };
      expect(executionName(record, 999_999)).toMatch(/^[\w-]{1,80}$/);
      expect(startOfExecution(executionName(record, 7), record)).toBe(7);
    }),
    { seed: 8785, numRuns: 2000 },
  );
});

test('canonical JSON sorts by UTF-16 code unit, and has one form for each number', () => {
  expect(canonicalJson({ '\ufb33': 1e21, '😀': 4.5, b: [1e-7, -0], B: '\u000f' })).toBe(
    '{"B":"\\u000f","b":[1e-7,0],"😀":4.5,"\ufb33":1e+21}',
  );
});

test('canonical JSON is what a library made for RFC 8785 writes, and refuses what that refuses', () => {
  const tricky = ['\\', '"', 'u', 'd800', '\ud83d', '\ude00', '\ufb33', '\n', '\u007f', '1', '10', '2', 'a', 'B'];
  const text = fc.string({ unit: fc.constantFrom(...tricky), maxLength: 4 });
  const name = fc.oneof(text, fc.constantFrom('__proto__', 'toJSON', 'constructor', 'length'));
  const finite = fc.double({ noNaN: true, noDefaultInfinity: true });
  const leaf = fc.oneof(text, finite, fc.date({ noInvalidDate: true }), fc.constantFrom(null, undefined, true, -0));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, leaf, fc.array(tie('value')), fc.dictionary(name, tie('value'), { maxKeys: 4 })),
  }));
  const wide = fc.dictionary(fc.string(), finite, { maxKeys: 300, size: 'max' });
  const outcome = (write) => {
    try {
      return write() ?? 'null';
    } catch {
      return 'refused';
    }
  };
  fc.assert(
    fc.property(fc.oneof({ arbitrary: value, weight: 30 }, wide), (input) => {
      expect(outcome(() => canonicalJson(input))).toBe(outcome(() => canonicalize(input)));
    }),
    { seed: 8785, numRuns: 5000 },
  );
});

const samples = '../shared/samples/rfc8785';

(existsSync(samples) ? test : test.skip)('fingerprints agree with the RFC 8785 samples', () => {
  const names = readdirSync(`${samples}/input`);
  expect(names.length).toBeGreaterThan(0);
  for (const name of names) {
    const input = JSON.parse(readFileSync(`${samples}/input/${name}`, 'utf8'));
    expect(fingerprintOf(input)).toBe(sha256(readFileSync(`${samples}/output/${name}`), 'base64url'));
  }
});
