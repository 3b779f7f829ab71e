// The rules for one payment, whatever it came in.
import type { Payment } from '../payment.js';
import { type Convention, readAmount } from './amounts.js';
import { type Cell, Fault, isEmpty, type RawRow, type Sheet, shown, unguarded } from './cells.js';
import { isCurrency, signFits } from './currencies.js';
import { dateFault } from './date-ids.js';
import { GARBLED, readId } from './ids.js';
import { figure, LIMITS } from './limits.js';
import { splitReason } from './split-amounts.js';

export interface Context extends Convention, Pick<Sheet, 'unicode' | 'delimited'> {}

export function toPayment(row: RawRow, context: Context): Payment | Fault {
  if (row.fault) return new Fault(row.fault);
  const paymentId = readId('paymentId', row.paymentId, context.unicode);
  if (paymentId instanceof Fault) return paymentId;
  const customerId = readId('customerId', row.customerId, context.unicode);
  if (customerId instanceof Fault) return customerId;
  const currency = readCurrency(row);
  if (currency instanceof Fault) return currency;

  const { amount } = row;
  if (amount === undefined || isEmpty(amount)) return new Fault('The amount is missing.');
  if (typeof amount === 'object' && 'unusable' in amount) return new Fault(`The amount is ${amount.unusable}.`);
  const amountMinor = readAmount(amount, currency, context);
  if (amountMinor instanceof Fault) return amountMinor;

  // After the amount, whose decimal mark counts for the other rows all the same.
  const doubt = untypedFault(row, context);
  if (doubt) return doubt;

  const description = readDescription(row.description, context);
  if (description instanceof Fault) return description;
  // An empty description is left out, so that a payment is the same with and without that column.
  return description
    ? { paymentId, customerId, amountMinor, currency, description }
    : { paymentId, customerId, amountMinor, currency };
}

/** What can only befall delimited text. */
function untypedFault(row: RawRow, context: Context): Fault | undefined {
  if (!context.delimited) return undefined;
  if (row.split) {
    context.consulted = true;
    if (!context.delimited.rulesOutSplits) return new Fault(splitReason(row.split));
  }
  return dateFault('payment id', row.paymentId) ?? dateFault('customer id', row.customerId);
}

function readCurrency({ currency: cell, unit }: RawRow): string | Fault {
  if (typeof cell === 'object') return new Fault(`The currency is ${'unusable' in cell ? cell.unusable : 'a number'}.`);
  const text = cell !== undefined && isCurrency(cell) ? cell : unguarded(cell ?? '') || unit;
  if (!text) return new Fault('The currency is missing.');
  const code = isCurrency(text) ? text : text.normalize('NFKC').toUpperCase();
  if (!isCurrency(code)) return new Fault(`The currency ${shown(text)} is not an ISO 4217 code, such as EUR.`);
  if (unit && !signFits(unit, code))
    return new Fault(`The amount's column is in ${unit}, but the currency is ${code}.`);
  return code;
}

function readDescription(cell: Cell | undefined, { unicode, delimited }: Context): string | Fault {
  if (typeof cell === 'object' && 'unusable' in cell) return new Fault(`The description is ${cell.unusable}.`);
  const text = typeof cell === 'object' ? cell.digits : unguarded(cell ?? '');
  if (text.length > LIMITS.descriptionLength) {
    return new Fault(`The description is longer than ${figure(LIMITS.descriptionLength)} characters.`);
  }
  // One legacy byte makes a whole file legacy. Once paid, a row of its UTF-8 part would conflict with its correction.
  if (unicode ? delimited && text.includes('\ufffd') : GARBLED.test(text))
    return new Fault('The description holds garbled characters. Export it again as UTF-8.');
  // Saving a file on another system changes these, and must not turn a known payment into a conflict.
  if (/^[ -~\u00a1-\u017f]*$/.test(text)) return text;
  return text
    .replace(/\r+\n?/g, '\n')
    .replaceAll('\u00a0', ' ')
    .toWellFormed()
    .normalize('NFC');
}
