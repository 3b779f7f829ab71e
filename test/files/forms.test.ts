import iconv from 'iconv-lite';
import { checkFile, parseColumns } from '../../lib/payments/files/index.js';
import { check, HEADER, saying } from './support.js';

const PAYMENTS = [
  { paymentId: '007', customerId: 'Søren Åberg', amountMinor: 2995, currency: 'EUR' },
  { paymentId: 'b-2', customerId: 'c-2', amountMinor: 1250075, currency: 'EUR' },
];
const ROWS = ['007,Søren Åberg,29.95,EUR', 'b-2,c-2,12500.75,EUR'];
const CLEAN = `${[HEADER, ...ROWS].join('\n')}\n`;
const ITEMS = [
  '{"paymentId":"007","customerId":"Søren Åberg","amount":29.95,"currency":"EUR"}',
  '{"paymentId":"b-2","customerId":"c-2","amount":"12500.75","currency":"EUR"}',
];
const eachLine = (change) => [HEADER, ...ROWS].map(change).join('\n');
const idsOf = ({ payments }) => payments.map(({ paymentId }) => paymentId);

test.each<[string, string | Uint8Array]>([
  ['a clean file', CLEAN],
  ...[';', '\t', '|'].map((delimiter) => [
    `cells separated by ${JSON.stringify(delimiter)}`,
    CLEAN.replaceAll(',', delimiter),
  ]),
  ...['\r\n', '\r', '\r\r\n'].map((end) => [`lines that end in ${JSON.stringify(end)}`, CLEAN.replaceAll('\n', end)]),
  ['mixed line ends', `${HEADER}\r\n${ROWS[0]}\n${ROWS[1]}\r`],
  ...['utf8', 'utf16le', 'utf16be', 'utf32le'].map((name) => [
    `${name} with a mark`,
    iconv.encode(CLEAN, name, { addBOM: true }),
  ]),
  ...['utf16le', 'utf16be', 'windows-1252'].map((name) => [name, iconv.encode(CLEAN, name)]),
  ['decomposed accents', CLEAN.normalize('NFD')],
  ['no-break spaces', CLEAN.replace(' ', '\u00a0')],
  ['a hint of the separator', `sep=^\n${CLEAN.replaceAll(',', '^')}`],
  ['titles, one with an open quote', `[Export] May\n"Run 5; final\n\nAccount:,1,2,3\n${CLEAN}`],
  ['empty rows', `\n${HEADER}\n,,,\n${ROWS[0]}\n\n  \n${ROWS[1]}\n,,,\n\n`],
  ['names in another case and spacing', CLEAN.replace(HEADER, ' PAYMENT ID ,customer_id,Amount*,"Cur\nrency"')],
  [
    'the currency in the name of the amount',
    'paymentId,customerId,Amount (EUR)\n007,Søren Åberg,29.95\nb-2,c-2,12500.75',
  ],
  ['a converted amount beside the amount', eachLine((line, index) => `${index ? '1.00' : 'Amount (USD)'},${line}`)],
  ['reordered and extra columns', eachLine((line) => `x,${line.split(',').reverse().join(',')},y`)],
  ['a separator at the end of each row', eachLine((line, index) => (index ? `${line},` : line))],
  ['a last column that rows leave out', CLEAN.replace(HEADER, `${HEADER},description`)],
  ['quotes with spaces around them', eachLine((line) => ` "${line.replaceAll(',', '" , "')}" `)],
  ['guards', `${HEADER}\n="007",Søren Åberg,'29.95,EUR\n"=""b-2""",c-2\0\0,="12500.75",eur`],
  ['an apostrophe as a guard', CLEAN.replace('007', "'007")],
  ['two files joined', `${HEADER}\n${ROWS[0]}\n\ufeffamount,currency,paymentId,customerId\n12500.75,EUR,b-2,c-2`],
  ['a JSON array', `[${ITEMS}]`],
  ['indented JSON in UTF-16', iconv.encode(JSON.stringify(JSON.parse(`[${ITEMS}]`), null, 2), 'utf16')],
  ['a list inside an object', `{"amount":12530.70,"meta":{"data":[{"paymentId":"x"}]},"payments":[${ITEMS}]}`],
  ['a list that starts on the first line', `{"payments":[${ITEMS.join(',\n').replace('{', '{"tags":[],')}]}`],
  ['a list under items', `{"total":2,"Items":[${ITEMS}],"amount":12530.70}`],
  ['a list deeper in an envelope', `{"data":{"next":null,"payments":[${ITEMS}]}}`],
  ['a page on each line', ITEMS.map((item) => `{"items":[${item}]}`).join('\n')],
  ['other items beside the list', `{"items":[${ITEMS[0].replace('007', 'x')}],"payments":[${ITEMS}]}`],
  [
    'payments with items of their own',
    ITEMS.map((item) => item.replace('{', '{"items":[{"paymentId":1},2],')).join('\n'),
  ],
  ['JSON Lines', `${ITEMS.join('\r\n\r\n')}`],
  ['indented objects, one after another', ITEMS.map((item) => JSON.stringify(JSON.parse(item), null, 1)).join('\n')],
  [
    'JSON with other keys',
    `[${ITEMS}]`.replaceAll('"paymentId"', '"x":{"amount":[1]},"description":null,"PAYMENT_ID"'),
  ],
] as any)('%s gives the same payments', async (_, content) => {
  expect(await check(content)).toEqual({ payments: PAYMENTS, rejected: [], repeated: 0 });
});

test('an accent far into a legacy file, or cut by a chunk in a Unicode one, is read rightly', async () => {
  const rows = (name) => Array.from({ length: 12_000 }, (_, index) => `p-${index},${name},1,EUR`).join('\n');
  const legacy = await check(iconv.encode(`${HEADER}\n${rows('c')}\n${ROWS[0]}`, 'windows-1252'));
  expect(legacy.payments.at(-1)).toEqual(PAYMENTS[0]);
  const { payments } = await check(`${HEADER}\n${rows('𠮷野家𠮷野家')}`);
  expect(payments.filter(({ customerId }) => customerId === '𠮷野家𠮷野家')).toHaveLength(12_000);
});

test('a rejected row has the line that an editor shows', async () => {
  const text = `Title\n\n${HEADER},description\np-1,c,1,EUR,"two\nlines"\n\np-2,c,0,EUR,\n`;
  for (const end of ['\n', '\r\n', '\r']) {
    const { payments, rejected } = await check(text.replaceAll('\n', end));
    expect(payments[0].description).toBe('two\nlines');
    expect(rejected).toEqual([{ line: 7, reason: saying(/not positive/) }]);
  }
  expect((await check(`[\r\n${ITEMS[0]},\r\n\r\n{\r\n"paymentId":"x"},7]`)).rejected).toEqual([
    { line: 4, reason: 'Item 2: The customer id is missing.' },
    { line: 5, reason: 'Item 3: A payment must be a JSON object.' },
  ]);
});

test('a file of too many lines is refused', async () => {
  expect((await check(`${HEADER}${'\n'.repeat(5_100_000)}`)).error).toMatch(/more than 5,000,000 rows/);
});

describe('cells that do not fit the header', () => {
  const AMOUNT_LAST = 'paymentId,customerId,currency,amount';
  test.each([
    [HEADER, 'p,c,1,234.50,EUR', /5 cells, but the header has 4/],
    [AMOUNT_LAST, 'p,c,EUR,12,50', /5 cells/],
    [`${AMOUNT_LAST},`, 'p,c,EUR,12,50', /split at its comma/],
    [`${AMOUNT_LAST},note`, 'p,c,EUR,12,50,', /split at its comma/],
    [`${AMOUNT_LAST},description`, 'p,c,EUR,1,234.50', /split at its comma/],
    [`${AMOUNT_LAST},description`, 'p,c,EUR,1,234', /split at its comma/],
    [`${AMOUNT_LAST},description`, 'p,c,EUR,12,5', /split at its comma/],
    [`${HEADER},description`, 'p,c,1,EUR,"big\nq,c,2,EUR,x\nr,"c",3,EUR', /next 2 lines/],
    ...['12,50', '€12,5', '12,50 €', '1 234,50', '1,234', '1,234.50'].map((amount) => [
      `${AMOUNT_LAST},note`,
      `p,c,EUR,${amount}`,
      /split at its comma/,
    ]),
    [`${AMOUNT_LAST},note,date`, 'p,c,EUR,12,50,urgent', /split at its comma/],
    [`${AMOUNT_LAST},balance`, 'p,c,EUR,900.00', /4 cells, but the header has 5/],
    ['paymentId,description,customerId,amount,currency', 'p,"big,c,1,EUR\nq,27",c,900,EUR', /quote is left open/],
    [`${HEADER},description`, 'p,c,1,EUR,"big\nq,c,2,EUR,x\nr,c,3,EUR,"y"', /next 2 lines/],
  ])('under %s, %j is rejected', async (header, row, reason) => {
    expect(await check(`${header}\n${row}`)).toMatchObject({
      payments: [],
      rejected: [{ line: 2, reason: saying(reason) }],
    });
  });

  test.each([
    [`${HEADER},description`, 'p,17,10,EUR,"Bill to:\nAnn Lee, 1 Main St, Apt 2, Springfield, IL"'],
    ['paymentId,amount,customerId,currency', 'p,10,17,EUR,'],
    ['paymentId,Amount (EUR),customerId', 'p,10,17'],
    ['paymentId,Amount (EUR),customerId,note', 'p,10,17,'],
    ...['itemCount', 'reference', 'Kostenstelle'].map((name) => [`${AMOUNT_LAST},${name}`, 'p,17,EUR,10,3']),
    ...['"10","50"', '10.00,50', '10,2027', '10,3 kg'].map((cells) => [`${AMOUNT_LAST},note`, `p,17,EUR,${cells}`]),
    [`${AMOUNT_LAST},note`, 'p,17,JPY,1000,50'],
    [`${AMOUNT_LAST},note`, 'p,17,KWD,1.000,50'],
  ])('under %s, %j only looks so, and is read', async (header, row) => {
    const payments = [{ customerId: '17', amountMinor: 1000 }];
    expect(await check(`${header}\n${row}`)).toMatchObject({ payments, rejected: [] });
  });

  test.each([
    ['is read beside other numbers', ['9.50,7'], [1200, 950]],
    ['is read beside numbers, text and gaps', ['9.50,7', '9.50,HQ', '9.50,'], [1200, 950, 950, 950]],
    ['is read beside whole amounts', ['9,HQ', '8,', '7,120'], [1200, 900, 800, 700]],
    ['is rejected if all other amounts have decimals and no number follows them', ['9.50,', '8.00,HQ'], [950, 800]],
    ['is rejected if a row leaves out that cell', ['9.50,7', '9.50'], [950]],
    ['is rejected if another row is plainly split', ['9,7', '9,50,HQ'], []],
  ])('12,50 as an amount and a branch %s', async (_, others, amounts) => {
    const rows = ['12,50', ...others].map((cells, index) => `p-${index},c,EUR,${cells}`);
    const { payments } = await check([`${AMOUNT_LAST},branch`, ...rows].join('\n'));
    expect(payments.map(({ amountMinor }) => amountMinor)).toEqual(amounts);
  });

  test('a short row of totals casts no doubt on whole amounts', async () => {
    const result = await check(`${AMOUNT_LAST},branch\np,c,EUR,12,50\nTotal,,EUR,12`);
    expect(result).toMatchObject({ payments: [{ amountMinor: 1200 }], rejected: [{ line: 3 }] });
  });

  test('a payment above the header is rejected, not passed over', async () => {
    const result = await check(`${ROWS[0]}\n${HEADER}\n${ROWS[1]}`);
    expect(result).toMatchObject({
      payments: [PAYMENTS[1]],
      rejected: [{ line: 1, reason: saying(/above the header/) }],
    });
  });
});

test('a broken line of JSON Lines is rejected alone, even the first', async () => {
  const result = await check(
    ['{"paymentId":"x","amount":NaN}', ITEMS[0], '{"paymentId":"y', ITEMS[1], '{"amount":1'].join('\n'),
  );
  expect(result.payments).toEqual(PAYMENTS);
  expect(result.rejected).toEqual([1, 3, 5].map((line) => ({ line, reason: saying(/not valid JSON/) })));
});

test.each([
  [2, [ITEMS[0], 'Timed out', ITEMS[1]]],
  [1, ['{"paymentId":"x","amount":', ...ITEMS]],
])('JSON Lines are recognised although line %d is broken', async (line, lines) => {
  const rejected = [{ line, reason: saying(/not valid JSON/) }];
  expect(await check(lines.join('\n'))).toMatchObject({ payments: PAYMENTS, rejected });
});

test.each([`{"refunds":[${ITEMS}]}`, `{"failed":{"payments":[${ITEMS}]}}`])(
  '%#: a list in an unknown place is rejected with where it belongs',
  async (text) => expect((await check(text)).rejected).toEqual([{ line: 1, reason: saying(/under one of: payments/) }]),
);

test('a long list under items is read, unless payments stand elsewhere too', async () => {
  const items = Array.from({ length: 30_000 }, (_, index) => ITEMS[1].replace('b-2', `p-${index}`));
  expect(idsOf(await check(`{"items":[${items}]}`))).toEqual(items.map((_, index) => `p-${index}`));
  expect((await check(`{"items":[${items}],"payments":[${ITEMS}]}`)).error).toMatch(/payments in several places/);
});

test('a character that a chunk of UTF-16 cuts in JSON is read whole', async () => {
  const description = '𠮷'.repeat(999);
  const items = Array.from({ length: 80 }, (_, paymentId) => ({ ...JSON.parse(ITEMS[1]), paymentId, description }));
  const { payments } = await check(iconv.encode(JSON.stringify(items), 'utf16be', { addBOM: true }));
  expect(payments.map((payment) => payment.description)).toEqual(Array(80).fill(description));
});

test('an object that gives a field twice is rejected', async () => {
  const { rejected } = await check(ITEMS[0].replace('{', '{"Amount":900,'));
  expect(rejected).toEqual([{ line: 1, reason: 'The object gives amount twice.' }]);
});

test.each<[string, string | Uint8Array, RegExp]>([
  ['an empty file', ' \n', /empty/],
  [
    'a missing column',
    'Title\npaymentId,amount,currency\np,1,EUR',
    /no column for customerId\. Line 2 has "paymentId"/,
  ],
  ['amounts in minor units', 'paymentId,customerId,Amount (cents),currency\np,c,100,EUR', /no column for amount/],
  ['a row of units that says cents', `${HEADER}\n,,(cents),\np,c,100,EUR`, /amounts are in "\(cents\)"/],
  ['two columns for one field', `${HEADER},Amount\n`, /two columns for amount/],
  ['a quote that is never closed', `${CLEAN}x,"c,1,EUR\n`, /line 4 opens a quote/],
  ['JSON that is cut short', `[${ITEMS[0]},\n${ITEMS[1]}`, /Line 2 is not valid JSON: it ends/],
  ['a comma after the last item', `[${ITEMS[0]},\n]`, /Line 2 is not valid JSON \(unexpected \]\)/],
  ['an old workbook', Buffer.from('d0cf11e0a1b11ae1', 'hex'), /\.xls/],
  ['a PDF', '%PDF-1.7', /PDF/],
  ['deep nesting', '['.repeat(100_000), /nested more than 32/],
  ['an endless row', `${CLEAN}${','.repeat(1_200_000)}`, /line 4 is longer than 1,000,000/],
  ['an endless JSON string', `[{"a":"${'x'.repeat(1_200_000)}`, /longer than 1,000,000/],
  ['an endless JSON line', `${ITEMS.join('\n')}\n${'x'.repeat(1_200_000)}`, /line 3 is longer than 1,000,000/],
])('%s is refused whole, with its cause', async (_, content, cause) => {
  expect(await check(content)).toEqual({ payments: [], rejected: [], repeated: 0, error: saying(cause) });
});

test('a path that is no file is refused with its cause', async () => {
  expect((await checkFile('no-such-file.csv')).error).toMatch(/does not exist/);
  expect((await checkFile('.')).error).toMatch(/folder/);
});

describe('a column map', () => {
  const EXPORT = 'Beleg-Nr.;Empfänger;"Betrag, brutto";amount\n007;Søren Åberg;29,95;1\nb-2;c-2;12.500,75;1';

  test.each([
    'paymentId=beleg nr,customerId=Empfänger,amount=Betrag, brutto,currency:=EUR',
    '{"paymentId":"Beleg-Nr.","customerId":"EMPFÄNGER","amount":"Betrag, brutto","currency":{"value":"eur"}}',
  ])('%s reads an export with its own names', async (columns) => {
    expect((await check(EXPORT, columns)).payments).toEqual(PAYMENTS);
  });

  test('applies to the keys of JSON, and one column can serve two fields', async () => {
    const result = await check('{"ref":"r-1","amount":5,"currency":"USD"}', 'paymentId=ref,customerId=ref');
    expect(result.payments).toEqual([{ paymentId: 'r-1', customerId: 'r-1', amountMinor: 500, currency: 'USD' }]);
    expect(idsOf(await check(CLEAN, ''))).toEqual(['007', 'b-2']);
  });

  test('names the mapped column that a file lacks', async () => {
    expect((await check(CLEAN, 'amount=Total')).error).toMatch(/no column for "Total" \(amount\)/);
  });

  test.each(['amount', 'sum=x', 'amount=', 'amount=a,amount=b', 'amount:=5', 'paymentId:=1', '{"amount":3}', '{'])(
    '%s is refused',
    (text) => expect(() => parseColumns(text)).toThrow(expect.objectContaining({ name: 'Misconfigured' })),
  );
});
