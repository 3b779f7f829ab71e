import iconv from 'iconv-lite';
import { readPaymentJson } from '../../lib/payments/files/request.js';
import { amountsOf, check, HEADER, saying } from './support.js';

describe('an amount', () => {
  test.each([
    ['EUR', 123450, ['1234.5', '1234,50', '1,234.50', '1.234,50', '1 234,50', '1\u202f234,50\u00a0€', "1'234.50"]],
    [
      'EUR',
      123450,
      ['€1,234.50', 'EUR 1.234,50', '1234.50 Euro', '+1234.50', '１２３４．５０', '1.23450E+03', '1234.5000'],
    ],
    ['EUR', 123400, ['1.234,-', '1 234', '1234.', '€ 1.234,–', '1,234.00', '1234,--']],
    ['EUR', 50, ['.5', ',50', '0.500', '€.50']],
    ['CHF', 123400, ['Fr. 1’234.–', 'CHF 1’234']],
    ['SEK', 9900, ['99:-', '99 kr', '99,00 kr.']],
    ['INR', 1234567800, ['₹1,23,45,678.00', 'Rs. 1,23,45,678', 'Rs. 1,23,45,678/-']],
    ['CAD', 500, ['$5', 'C$5', 'CA$5.00', '5,00 $ CA']],
    ['MXN', 500, ['$5', 'MX$5', 'Mex$5']],
    ['BRL', 123456, ['R$ 1.234,56']],
    ['JPY', 1234567, ['¥1,234,567', '￥1234567', '1.234.567円', '1234567.00']],
    ['KWD', 1234567, ['1,234.567', '1234,567', '١٬٢٣٤٫٥٦٧ د.ك.\u200f']],
    ['USD', Number.MAX_SAFE_INTEGER, ['90071992547409.91']],
  ])('in %s is %d for %j', async (currency, minor, spellings) => {
    for (const spelling of spellings)
      expect([spelling, await amountsOf(currency, spelling)]).toEqual([spelling, [minor]]);
  });

  test.each([
    ['EUR', /not positive/, ['0', '0,00', '-5', '−5.00', '(5.00)', '5.00-', '€-5', '-€5', '5,00 €-']],
    ['EUR', /too many decimals: EUR has 2/, ['0.125', '1234.567', '1,234.567', '0.30000000000000004']],
    ['JPY', /too many decimals: JPY has none/, ['10.5']],
    ['EUR', /but the currency is EUR/, ['$5', '5 USD', '£5']],
    ['USD', /but the currency is USD/, ['CA$5', 'R$5', 'A$5']],
    [
      'EUR',
      /not a number/,
      ['n/a', '5k', 'ca. 5', '5%', '10²', '1/2', '5 CR', '0x10', '10-20', '1,23,4', '12 34', '1.2.27'],
    ],
    ['EUR', /scientific/, ['1.23E+11', '2.00E+01']],
    ['USD', /too large/, ['90071992547409.92']],
    ['XXX', /not an ISO 4217 code/, ['5']],
  ])('in %s is rejected as %s', async (currency, reason, spellings) => {
    expect(await amountsOf(currency, ...spellings)).toEqual(spellings.map(() => saying(reason)));
  });

  test('that reads two ways is settled only by the other amounts, even later ones', async () => {
    expect(await amountsOf('EUR', '1.234', '20')).toEqual([saying(/could be 1234 or 1\.234 EUR/), 2000]);
    expect(await amountsOf('EUR', '1.234', '9,50')).toEqual([123400, 950]);
    expect(await amountsOf('EUR', '1,234', '2,000,000')).toEqual([123400, 200000000]);
    expect(await amountsOf('EUR', '1.234', '9.50')).toEqual([saying(/too many decimals/), 950]);
    expect(await amountsOf('EUR', '1.234', '9,50', '9.50')).toEqual([saying(/disagree/), 950, 950]);
    expect(await amountsOf('EUR', '1.234', '$9,50')).toEqual([saying(/ambiguous/), saying(/currency/)]);
    expect(await amountsOf('KWD', '1.250')).toEqual([saying(/could be 1250 or 1\.250 KWD/)]);
    expect(await amountsOf('KWD', '1.250', '2,5')).toEqual([1250000, 2500]);
  });

  test("between commas takes the reading that has its currency's own decimals, if that is the point's", async () => {
    const { payments, rejected } = await check(`${HEADER}\na,c,1.250,KWD\nb,c,"1,500",JPY\nc,c,5,KWD\ne,c,"1,234",USD`);
    expect(payments.map(({ amountMinor }) => amountMinor)).toEqual([1250, 1500, 5000]);
    expect(rejected).toEqual([{ line: 5, reason: saying(/ambiguous/) }]);
  });

  test.each(['150.000,CLP', '1.234,EUR', '"1,250",KWD', '"-12,50",EUR', '"12,50",EUR', '2.000.000,JPY'])(
    'of 1.250 KWD between commas is ambiguous beside %s',
    async (other) => {
      const { rejected } = await check(`${HEADER}\na,c,1.250,KWD\nb,c,${other}`);
      expect(rejected[0]).toEqual({ line: 2, reason: saying(/could be 1250 or 1\.250 KWD/) });
    },
  );

  test('of 1.250 KWD between commas is read above a row of totals', async () => {
    const result = await check(`${HEADER}\na,c,1.250,KWD\nb,c,"1,000",JPY\nTotal,,1.250,`);
    expect(result).toMatchObject({ payments: [{ amountMinor: 1250 }, { amountMinor: 1000 }], rejected: [{ line: 4 }] });
  });

  test('of 1,000 JPY between commas is not one yen beside a decimal comma', async () => {
    const { rejected } = await check(`${HEADER}\na,c,"1,000",JPY\nb,c,"12,50",EUR`);
    expect(rejected).toEqual([{ line: 2, reason: saying(/could be 1000 or 1\.000 JPY/) }]);
  });

  test("that is a JSON number has a decimal point, and says nothing of the file's text", async () => {
    const item = (amount, index) => `{"paymentId":${index},"customerId":1,"amount":${amount},"currency":"EUR"}`;
    const { payments, rejected } = await check(
      ['1.15', '1.5e3', '1.234', '"1,234"', '1e-999', '1e999'].map(item).join('\n'),
    );
    expect(payments.map(({ amountMinor }) => amountMinor)).toEqual([115, 150000]);
    expect(rejected.map(({ reason }) => reason)).toEqual(
      [/decimals/, /ambiguous/, /decimals/, /too large/].map(saying),
    );
  });
});

describe('an id', () => {
  const file = (...ids) => [HEADER, ...ids.map((id) => `"${id}",c,1,EUR`)].join('\n');

  test('is text, and keeps its case, zeros and digits', async () => {
    const ids = [
      '0012',
      '12',
      'ab',
      'AB',
      '123456789012345678901234',
      '12e34',
      '1.10',
      "'t Hooft",
      'a#b%',
      '#1001',
      'a?b',
      'total-1',
      'SÃO-ÅÄÖ',
      '__proto__',
    ];
    expect((await check(file(...ids))).payments.map(({ paymentId }) => paymentId)).toEqual(ids);
  });

  test('is the same in every Unicode form, and with what pasting adds', async () => {
    const result = await check(file('é-1', 'e\u0301-1', 'é－１', '\u200bé-1\u00a0', '\u202aé-1\u202c'));
    expect(result).toMatchObject({ payments: [{ paymentId: 'é-1' }], rejected: [], repeated: 4 });
  });

  test.each([
    ['4.72E+21', /scientific notation/],
    ['4,72E+21', /scientific notation/],
    ['1e+21', /scientific notation/],
    ['1001.0', /decimal number/],
    ['1001.00', /decimal number/],
    ['1001,0', /decimal number/],
    ['1,001', /grouped/],
    ['Total', /row of totals/],
    ['Grand total:', /row of totals/],
    ['??-1', /question marks/],
    ['Ã–-1', /garbled/],
    ['å±±ç”°', /garbled/],
    ['#SPILL!', /missing value/],
    ['#NV', /missing value/],
    ['<NA>', /missing value/],
    ['#N/A', /missing value/],
    ['NULL', /missing value/],
    [' ', /missing/],
    ['MÃ¼ller', /garbled/],
    ['a\u001b[2Jb', /"a\\u\{1b\}\[2Jb" holds .* control character/],
    ['x'.repeat(256), /longer than 255/],
  ])('%j is rejected', async (id, reason) => {
    expect(await check(file(id, 'ok'))).toMatchObject({
      payments: [{}],
      rejected: [{ line: 2, reason: saying(reason) }],
    });
  });

  test.each([
    ['windows-1251', 'Иванов'],
    ['windows-1250', 'Łukasz'],
    ['windows-1250', 'Dvořáček'],
    ['shift_jis', '山田太郎'],
    ['macroman', 'Müller'],
  ])('of a customer in %s is rejected, not read as Western', async (encoding, name) => {
    const result = await check(iconv.encode(`${HEADER}\np,${name},1,EUR`, encoding));
    expect(result).toMatchObject({ payments: [], rejected: [{ reason: saying(/garbled/) }] });
  });

  test('of a customer in Windows-1252 is read in each Western language', async () => {
    const names =
      `Inês,Cantù,João,Conceição,Jürgen Weiß,Ødegaard,Hélène,Benoît,Anaïs,MUÑOZ,Ibáñez,Niccolò,O’Brien,Ó Súilleabháin,
      Sæþór,Guðrún,Jääskeläinen,Åsa,Lætitia,Citroën,Møller & Sønner,Nº 5,Mª José,Café «Zoë»`.split(/,\s*/);
    const text = [HEADER, ...names.map((name, index) => `p${index},${name},1,EUR`)].join('\n');
    const { payments } = await check(iconv.encode(text, 'windows-1252'));
    expect(payments.map(({ customerId }) => customerId)).toEqual(names);
  });

  test('that a spreadsheet may have made a date of is rejected, unless it is marked as text', async () => {
    const dates = ['12-Mar', 'Mar-12', '03. Dez', '03-déc', 'Jan 27', '3/12/2027', '03.12.2027', '3月12日'];
    for (const id of [...dates, '12/03/2027 00:00']) {
      const { rejected } = await check(`${HEADER}\n${id},c,1,EUR\np,${id},1,EUR`);
      expect(rejected).toEqual([2, 3].map((line) => ({ line, reason: saying(/looks like a date/) })));
    }
    for (const text of [
      `${HEADER}\n'12-Mar,'Mar-12,1,EUR`,
      `${HEADER}\n="12-Mar",="Mar-12",1,EUR`,
      '{"paymentId":"12-Mar","customerId":"Mar-12","amount":1,"currency":"EUR"}',
    ]) {
      expect((await check(text)).payments).toMatchObject([{ paymentId: '12-Mar', customerId: 'Mar-12' }]);
    }
  });

  test('that only resembles a date is read', async () => {
    const ids = `2027-03-12 2027/03/12 2027-03-12-1 20270312 2027-03 2027-001 2027/001 1/2027 1-2 3-12 10-1001 12.03
      10-11-12 10.11.12 10/11/12 12-10-2001 MAR-1 MAR-12 out-12 set-01 gen-10`.split(/\s+/);
    ids.push('2027-03-12 10:15:00');
    expect((await check(file(...ids))).payments.map(({ paymentId }) => paymentId)).toEqual(ids);
  });

  test('is the same behind a guarding apostrophe, whatever it starts with', async () => {
    const result = await check(`${HEADER}\np-1,c-1,1,EUR\n'p-1,'c-1,1,EUR\n007,c,1,EUR\n'007',c,1,EUR`);
    expect(result).toMatchObject({ payments: [{ paymentId: 'p-1' }, { paymentId: '007' }], rejected: [], repeated: 2 });
  });

  test('in UTF-8 rows that were joined to legacy ones is rejected, as is a description', async () => {
    const unicode = Buffer.from(`${HEADER},description\na,Öz,1,EUR,\nb,Miloš,1,EUR,\nc,c,1,EUR,für\n`);
    const result = await check(Buffer.concat([unicode, iconv.encode('d,Müller,1,EUR,für', 'windows-1252')]));
    expect(result.payments).toMatchObject([{ customerId: 'Müller', description: 'für' }]);
    expect(result.rejected).toEqual([2, 3, 4].map((line) => ({ line, reason: saying(/garbled/) })));
  });

  test('or a description that has lost a character in decoding is rejected', async () => {
    const { rejected } = await check(`${HEADER},description\na,M\ufffdller,1,EUR,\nb,c,1,EUR,f\ufffdr`);
    expect(rejected).toEqual([2, 3].map((line) => ({ line, reason: saying(/garbled/) })));
  });

  test('or a description with French punctuation is not taken for garbled', async () => {
    const text = `${HEADER},description\np,Hélène,1,EUR,«\u00a0déjà payé\u00a0» “réglé…”`;
    expect(await check(iconv.encode(text, 'windows-1252'))).toMatchObject({ payments: [{}], rejected: [] });
  });

  test('outside ASCII is accepted only from a Unicode file', async () => {
    const { payments, rejected } = await check(iconv.encode(file('März-1', 'ok'), 'windows-1252'));
    expect(payments).toHaveLength(1);
    expect(rejected).toEqual([{ line: 2, reason: saying(/Save the file as UTF-8/) }]);
  });
});

describe('rows that share an id', () => {
  test('are one payment if they mean the same', async () => {
    const result = await check(`${HEADER},note\na,c,10,EUR,x\nb,c,1,EUR,\n a,c,€10.00,eur,y`);
    expect(result).toMatchObject({ payments: [{ paymentId: 'a' }, { paymentId: 'b' }], rejected: [], repeated: 1 });
  });

  test.each(['a,c,11,EUR,', 'a,d,10,EUR,', 'a,c,10,USD,', 'a,c,10,EUR,x', 'a,c,-10,EUR,', 'a,c,1,0,EUR,x'])(
    'are all rejected if a distant one is %s',
    async (other) => {
      const between = Array.from({ length: 1500 }, (_, index) => `p-${index},c,1,EUR,`);
      const { payments, rejected } = await check(
        [`${HEADER},description`, 'a,c,10,EUR,', 'a,c,10,EUR,', ...between, other].join('\n'),
      );
      expect(payments).toHaveLength(1500);
      expect(rejected.map(({ line }) => line)).toEqual([2, 3, 1504]);
      expect(rejected[0].reason).toMatch(/lines 2 and 1504/);
    },
  );
});

describe('a request', () => {
  const body = (fields) => `{"paymentId":9007199254740993,"customerId":" c ","currency":"eur",${fields}}`;

  test.each(['"amount":4.35', '"amount":"4,35","description":""', '"amount":435e-2,"description":null'])(
    'with %s gives exactly the payment that a file does',
    async (fields) => {
      const { payments } = await check(`${HEADER},description\n9007199254740993,c,4.35,EUR,`);
      expect(readPaymentJson(body(fields))).toStrictEqual(payments[0]);
      expect(Object.keys(payments[0])).not.toContain('description');
    },
  );

  test.each([
    ['', /one JSON object/],
    [`[${body('"amount":1')}]`, /one JSON object/],
    [body('"amount":1').repeat(2), /one JSON object/],
    [`${body('"amount":1')} x`, /not valid JSON/],
    [body('"amount":1').slice(0, -1), /not valid JSON/],
    [body('"amount":1,"amount":2'), /twice/],
    [body('"amount":true'), /amount is true/],
    [body('"amount":{"value":1}'), /amount is an object/],
    [body('"amountMinor":100'), /amount is missing/],
    [body('"amount":1.005'), /too many decimals/],
    [body(`"amount":1,"description":"${'x'.repeat(2001)}"`), /longer than 2,000/],
  ])('%#: a bad one is refused with its cause', (text, cause) => {
    expect(() => readPaymentJson(text)).toThrow(
      expect.objectContaining({ name: 'InputInvalid', message: saying(cause) }),
    );
  });
});
