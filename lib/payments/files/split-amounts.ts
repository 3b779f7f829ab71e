// Between commas, `12,50` without quotes is two cells, and the first of them is a good amount.
import { currencyOf, type Header, type Line, type RawRow, REQUIRED_FIELDS, shown } from './cells.js';
import { decimalsOf, isCurrency, signFits } from './currencies.js';
import { LIMITS } from './limits.js';

const ANY_TAIL = /^\D*\d[\d.'’\s]*,\d/;
const CENTS_OR_THOUSANDS = /^\D*(?:[\d.]+,\d\d?|\d{1,3},\d{3}(?:\.\d\d?)?)$/;
/** The digits before the comma, those after it, any decimals, and any sign. */
const HALVES = /^\D*(\d{1,3}(?:[.'’\s]\d{3})+|\d+),(\d{1,3})(\.\d+)?(\D*)$/;
const NUMBER = /^\s*-?\d[\d.,]*\s*$/;
const NAMES_TEXT = /^(?:notes?|memo|comments?|remarks?|message|purpose|status|date|name|e-?mail)$/i;

export const splitReason = (joined: string): string =>
  `The amount may be ${shown(joined)}, split at its comma. Put it in quotes, or write its decimals.`;

/** A currency code in its place shows that the cells before it are in theirs. */
export const isAnchored = ({ at }: Header): boolean =>
  REQUIRED_FIELDS.every((field) => (at[field] ?? 0) <= (at.currency ?? -1));

const afterAmount = ({ at }: Header): number => (at.amount as number) + 1;

const idFollows = (header: Header): boolean =>
  [header.at.paymentId, header.at.customerId].includes(afterAmount(header));

const joined = (cells: Line['cells'], next: number): string =>
  `${cells[next - 1]},${cells[next]}`.slice(0, LIMITS.amountLength);

/** The amount, if its end seems to have landed where no number belongs: in no column, or in the description. */
export function plainSplit(cells: string[], header: Header): string | undefined {
  const { width, names, at } = header;
  const next = afterAmount(header);
  const inNoColumn = cells.length > width || !names[next];
  if (!inNoColumn && next !== at.description) return undefined;
  if (idFollows(header) && isAnchored(header)) return undefined;
  const amount = joined(cells, next);
  return (inNoColumn ? ANY_TAIL : CENTS_OR_THOUSANDS).test(amount) && !/\.\d\d?,/.test(amount) ? amount : undefined;
}

/** A split row has the header's width if it leaves out its last cell. It cannot if that, or a later currency, is needed. */
export const canHideSplit = (header: Header): boolean =>
  afterAmount(header) < header.width &&
  (header.at.currency ?? -1) < afterAmount(header) &&
  REQUIRED_FIELDS.every((field) => header.at[field] !== header.width - 1);

/**
 * Tells `12,50` from an amount of 12 and a 50 in the next column, by what the whole file shows.
 * A row that fits its header is believed, unless something speaks against it.
 */
export class Splits {
  /** A row has lost a cell, or has gained one by a split. */
  private uneven = false;
  private namedAsText = false;
  /** What the rows show that cannot have been split. */
  private readonly others = { number: false, wholeAmount: false, decimals: false };

  get rulesOutSplits(): boolean {
    const { number, wholeAmount, decimals } = this.others;
    return !this.uneven && (number || (!this.namedAsText && (wholeAmount || !decimals)));
  }

  /** The amount that this row holds, if it was split. */
  inspect({ cells, raw }: Line, row: RawRow, header: Header): string | undefined {
    const currency = currencyOf(row);
    if (!canHideSplit(header) || !row.amount || !isCurrency(currency)) return undefined;
    const next = afterAmount(header);
    const amount = joined(cells, next);
    const suspect = isOneAmount(amount, currency) && (raw?.includes(amount) ?? true);
    if (row.fault) {
      this.uneven ||= cells.length < header.width ? Boolean(row.paymentId && row.customerId) : suspect;
    } else if (suspect) {
      this.namedAsText ||= NAMES_TEXT.test(header.names[next] ?? '');
      return amount;
    } else {
      this.others.number ||= NUMBER.test(String(cells[next]));
      this.others[/[.,]\d/.test(String(row.amount)) ? 'decimals' : 'wholeAmount'] = true;
    }
    return undefined;
  }
}

function isOneAmount(text: string, currency: string): boolean {
  const [, start, end = '', fraction, rest = ''] = HALVES.exec(text) ?? [];
  const decimals = decimalsOf(currency);
  if (!start || decimals === undefined || (rest.trim() && !signFits(rest.trim(), currency))) return false;
  // `1.250` is already complete in dinars.
  if (decimals === 3 && /^\d+\.\d+$/.test(start)) return false;
  return (end.length === 3 && start.length <= 3) || (!fraction && end.length <= decimals);
}
