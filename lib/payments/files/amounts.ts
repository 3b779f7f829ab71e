// Amounts stay strings of digits until they are whole minor units, so none passes through floating point.
import { currencyOf, Fault, type NumberCell, type RawRow, shown, unguarded } from './cells.js';
import { decimalsOf, looksLikeSign, signFits } from './currencies.js';
import { LIMITS } from './limits.js';

export type DecimalMark = '.' | ',';

/** What is known of how a file writes its amounts. */
export interface Convention {
  /** The decimal marks that its unambiguous amounts show. Reading an amount adds to this. */
  marks: Set<DecimalMark>;
  suggestsPoint: boolean;
  /** Set once an amount that was not read has looked as if its point groups, or its comma is decimal. */
  hintsAtComma?: boolean;
  /** Set when a row's reading depended on other rows. */
  consulted?: boolean;
}

interface Decimal {
  whole: string;
  fraction: string;
  /** The decimal mark that this spelling proves. */
  proves?: DecimalMark | undefined;
}

const SIMPLE = /^(\d+)(?:([.,])(\d{1,2}))?$/;
const EITHER_WAY = /^([1-9]\d{0,2})([.,])(\d{3})$/;
const UNGROUPED = /^(\d*)(?:([.,])(\d*))?$/;
const GROUPED = /^([1-9]\d{0,2}([.,' ])(?:\d{3}\2)*\d{3})(?:(?!\2)([.,])(\d*))?$/;
const LAKHS = /^([1-9]\d?(,)(?:\d{2},)+\d{3})(?:(\.)(\d*))?$/;
const SCIENTIFIC = /^(\d+)(?:[.,](\d+))?e([+-]?\d{1,3})$/i;
/** A sign, the number, a dash for "no cents" as in `12.–`, and a sign. The point of `Fr.` is part of its sign. */
const PARTS = /^((?:[^\d.,]|(?<=[\p{L}/])\.)*)([.,]?\d(?:[\d.,' ]*\d)?(?:e[+-]?\d+)?)([.,:]-{1,2}|[.,](?!\S))?(\D*)$/iu;

/** As in India's `Rs. 500/-`. */
const NO_PAISE = /(?<=\d) ?\/-$/;

const other = (mark: string): DecimalMark => (mark === '.' ? ',' : '.');

/** An amount in major units as a count of the currency's minor units. */
export function readAmount(cell: string | NumberCell, currency: string, convention: Convention): number | Fault {
  const decimals = decimalsOf(currency) as number;
  const text = typeof cell === 'string' ? unguarded(cell) : cell.digits;
  if (text.length > LIMITS.amountLength) return new Fault(`The amount ${shown(text)} is too long.`);
  const read = typeof cell === 'string' ? fromText(text, currency, convention) : fromNumber(cell, currency);
  if (read instanceof Fault) return new Fault(`The amount ${shown(text)} ${read.reason}.`);

  if (read.fraction.length > decimals && /[1-9]/.test(read.fraction.slice(decimals))) {
    return new Fault(`The amount ${shown(text)} has too many decimals: ${currency} has ${decimals || 'none'}.`);
  }
  const minor = Number(read.whole + read.fraction.slice(0, decimals).padEnd(decimals, '0'));
  if (!Number.isSafeInteger(minor)) return new Fault(`The amount ${shown(text)} is too large.`);
  if (minor === 0) return new Fault(`The amount ${shown(text)} is not positive.`);
  if (read.proves) convention.marks.add(read.proves);
  return minor;
}

/** An amount that is rejected or undecided proves no mark, but can speak against assuming one. */
export function noteUnread(row: RawRow, convention: Convention): void {
  const { amount } = row;
  if (typeof amount !== 'string' || amount.length > LIMITS.amountLength || convention.hintsAtComma) return;
  const decimals = decimalsOf(currencyOf(row));
  // A row of totals has no currency, and its `37.500` may well be dinars.
  if (decimals === undefined) return;
  const unlikely = decimals === 3 ? /,\d+\D*$|\.\d{3}\./ : /,\d\d?\D*$|^\D*[1-9]\d{0,2}(?:\.\d{3})+\D*$/;
  convention.hintsAtComma = unlikely.test(amount);
}

function fromNumber({ digits, format }: NumberCell, currency: string): Decimal | Fault {
  if (digits.startsWith('-')) return new Fault('is not positive');
  // `[$€-407]` holds a sign and a locale, and `[$-407]` only a locale.
  const visible = format?.replace(/\[\$([^\]-]*)[^\]]*\]/g, ' $1 ').replace(/\[[^\]]*\]|[_*].|["\\]/g, '');
  const sign = visible?.match(/[A-Z]*\p{Sc}|\b[A-Z]{3}\b/gu)?.find(looksLikeSign);
  if (sign && !signFits(sign, currency)) return new Fault(`is shown in ${sign}, but the currency is ${currency}`);
  const [, whole, fraction = '', exponent = '0'] = /^(\d+)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/i.exec(digits) ?? [];
  return whole === undefined ? new Fault('is not a number') : shifted(whole, fraction, Number(exponent));
}

function shifted(whole: string, fraction: string, exponent: number): Decimal {
  const point = whole.length + exponent;
  const digits = ('0'.repeat(Math.max(0, -point)) + whole + fraction).padEnd(point, '0');
  return { whole: digits.slice(0, Math.max(0, point)), fraction: digits.slice(Math.max(0, point)) };
}

function fromText(text: string, currency: string, convention: Convention): Decimal | Fault {
  const simple = SIMPLE.exec(text);
  if (simple) return { whole: simple[1] as string, fraction: simple[3] ?? '', proves: simple[2] as DecimalMark };

  const [, before = '', number, noCents = '', after = ''] = PARTS.exec(inAscii(text).replace(NO_PAISE, '')) ?? [];
  if (number === undefined) return new Fault('is not a number');
  if (/[-(]/.test(before) || after.includes('-')) return new Fault('is not positive');
  for (const sign of [before.replace('+', '').trim(), after.trim()]) {
    if (sign === '' || signFits(sign, currency)) continue;
    return new Fault(looksLikeSign(sign) ? `is in ${shown(sign)}, but the currency is ${currency}` : 'is not a number');
  }
  // `1.234,-` is a whole amount, and the comma says that the point groups.
  const read = fromDigits(/^[.,]-/.test(noCents) ? number + noCents[0] : number, currency, convention);
  // `12.50-` is negative in a ledger, so only a dash straight after the mark stands for "no cents".
  return noCents.startsWith(':') && !(read instanceof Fault) && read.fraction ? new Fault('is not a number') : read;
}

/** One spelling for each kind of digit, space, apostrophe and dash. */
function inAscii(text: string): string {
  if (/^[ -~]*$/.test(text)) return text;
  // Not NFKC on the whole, which would turn the footnote of 10² into a digit.
  return text
    .replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize('NFKC'))
    .replace(/[٠-٩۰-۹]/g, (digit) => String(digit.charCodeAt(0) % 16))
    .replace(/\p{Cf}/gu, '')
    .replace(/\p{Zs}/gu, ' ')
    .replace(/[’‘ʼ´٬]/g, "'")
    .replace(/[\p{Pd}−]/gu, '-')
    .replace('٫', '.');
}

function fromDigits(number: string, currency: string, convention: Convention): Decimal | Fault {
  const scientific = SCIENTIFIC.exec(number);
  if (scientific) {
    const read = shifted(scientific[1] as string, scientific[2] ?? '', Number(scientific[3]));
    const decimalsWritten = (scientific[2]?.length ?? 0) - Number(scientific[3]);
    if (decimalsWritten >= (decimalsOf(currency) as number)) return read;
    return new Fault('is in scientific notation, which may have lost digits. Format the column as a number');
  }
  const [, start, mark, end] = EITHER_WAY.exec(number) ?? [];
  if (start && mark && end) return settle(start, mark as DecimalMark, end, currency, convention);

  const plain = UNGROUPED.exec(number);
  if (plain) return { whole: plain[1] ?? '', fraction: plain[3] ?? '', proves: plain[2] as DecimalMark | undefined };

  const [, whole, separator = '', decimalMark, fraction = ''] = GROUPED.exec(number) ?? LAKHS.exec(number) ?? [];
  if (whole === undefined) return new Fault('is not a number: its digits are grouped in no known way');
  const proves = (decimalMark as DecimalMark | undefined) ?? ('.,'.includes(separator) ? other(separator) : undefined);
  return { whole: whole.replaceAll(separator, ''), fraction, proves };
}

/** `1.234` is one and a bit in London, and over a thousand in Berlin. */
function settle(start: string, mark: DecimalMark, end: string, currency: string, file: Convention): Decimal | Fault {
  const asDecimal = { whole: start, fraction: end };
  const asGrouped = { whole: start + end, fraction: '' };
  file.consulted = true;
  const marked = file.marks.size === 1 ? (file.marks.has(mark) ? asDecimal : asGrouped) : undefined;
  // Yen never show a decimal mark and dinars always look grouped, so whole files of them would settle nothing.
  // Where the format and the currency's own decimals agree on a reading, that is taken, unless the file speaks against it.
  const isUsual = file.suggestsPoint && decimalsOf(currency) === (mark === '.' ? 3 : 0);
  const usual = mark === '.' ? asDecimal : asGrouped;
  if (marked && (!isUsual || marked === usual)) return marked;
  if (isUsual && file.marks.size === 0 && !(mark === '.' && file.hintsAtComma)) return usual;
  const why = file.marks.size > 1 ? 'the other amounts disagree on' : 'no other amount settles';
  return new Fault(
    `is ambiguous: it could be ${start}${end} or ${start}.${end} ${currency}, and ${why} the decimal mark. ` +
      'Write it without grouping, and with other than three decimals',
  );
}
