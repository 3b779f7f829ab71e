import { Capacity } from '../../scripts/bench/capacity.js';
import { interleave, spreadOf } from '../../scripts/bench/figures.js';
import { dollars, noUsage } from '../../scripts/bench/prices.js';

const Key = { pk: { S: 'a' }, sk: { S: 'b' } };
const item = (bytes, dueAt?) => ({
  ...Key,
  text: { S: 'x'.repeat(bytes) },
  ...(dueAt && { list: { S: 'open' }, dueAt: { N: `${dueAt}` } }),
});

function writer() {
  const capacity = new Capacity();
  return (Item, refused = false) => capacity.count('PutItem', { TableName: 't', Item }, {}, refused).writeUnits;
}

test('a write is billed by the larger item, and a refused one by the item in its way', () => {
  const put = writer();
  expect([put(item(10)), put(item(5000)), put(item(10), true), put(item(10)), put(item(10))]).toEqual([1, 5, 5, 5, 1]);
});

test('an index entry costs a write to add, change or remove, and two to move', () => {
  const put = writer();
  expect([put(item(1, 1)), put(item(2, 1)), put(item(2, 2)), put(item(2)), put(item(2))]).toEqual([2, 2, 3, 2, 1]);
});

test('each key of a batch is billed, found or not, and a consistent read costs double', () => {
  const read = (ConsistentRead) =>
    new Capacity().count(
      'BatchGetItem',
      { RequestItems: { t: { Keys: [Key, Key], ConsistentRead } } },
      { Responses: { t: [item(5000)] } },
      false,
    ).readUnits;
  expect([read(false), read(true)]).toEqual([1.5, 3]);
});

test('a million executions of five transitions cost $125 on Standard, and $1 plus their time on Express', () => {
  const usage = { ...noUsage(), executions: 1, transitions: 5, executionSeconds: 0.1 };
  expect(dollars(usage, 'standard')).toBe(125);
  expect(dollars(usage, 'express')).toBeCloseTo(1.104, 3);
});

test('the sides take turns at going first, and warm-up rounds do not count', async () => {
  let turn = 0;
  const samples = await interleave(['a', 'b'], { warmUp: 1, rounds: 3 }, async () => turn++);
  expect(samples).toEqual({ a: [3, 4, 7], b: [2, 5, 6] });
  expect(spreadOf([9, 1, 5, 3, 7])).toEqual({ median: 5, low: 3, high: 7, samples: 5 });
  expect(spreadOf([9, 1, 5])).toEqual({ median: 5, low: 1, high: 9, samples: 3 });
});
