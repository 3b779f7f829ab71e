import { SharedIds } from '../../lib/payments/files/shared-ids.js';
import { TextList } from '../../lib/payments/files/text-list.js';

test('ids with one hash are still told apart, as are long rows that differ only at their end', () => {
  const long = 'x'.repeat(500);
  const rows = ['a 1', 'ab 1', 'b 1', 'ab 1', 'b 2', 'a 1', `c ${long}1`, `c ${long}2`, `d ${long}`, `d ${long}`].map(
    (row) => row.split(' '),
  );
  const ids = new SharedIds(() => 7);
  for (const [id] of rows) ids.count(id);
  expect(ids.suspectAny()).toBe(true);
  for (const [index, [paymentId, description]] of rows.entries()) {
    ids.compare(paymentId, index + 1, { paymentId, customerId: 'c', amountMinor: 1, currency: 'EUR', description });
  }
  expect(rows.map(() => String(ids.verdict())).join(' ')).toBe(
    'first first 3,5 repeat 3,5 repeat 7,8 7,8 first repeat',
  );
});

test('a long list gives back each text as it was, in any script', () => {
  const texts = Array.from(
    { length: 3500 },
    (_, index) => ['', `März ${index}`, index > 2000 ? '𠮷\ud800' : 'ÿ'][index % 3],
  );
  const list = new TextList();
  expect(texts.map((text) => list.push(text)).map((index) => list.at(index))).toEqual(texts);
  expect([-1, 0.5, Number.NaN, 3500, 9000].map((index) => list.at(index))).toEqual(Array(5).fill(undefined));
});
