// A spreadsheet opens the id `3-12` as a date, and saves `12-Mar`, which would be paid as another payment.
import { type Cell, Fault, shown } from './cells.js';

const MONTH = '(?:Jan|Feb|Mar|Mrz|Mär|Apr|May|Mai|Jun|Jul|Aug|Sept?|Oct|Okt|Nov|Dec|Dez)';
/** As in the other languages of western Europe. These count only after a day, since `out-12` is an ordinary id. */
const SMALL_MONTH =
  '(?:janv?|ene|gen|feb|fev|févr|mars?|mrt|a[pbv]r|ma[gijy]|mei|jui?[nl]|giu|lug|aug|ago|août|sept?|set|o[cktu]t|nov|de[cz]|d[ié]c)';
const DAY = '(?:0?[1-9]|[12]\\d|3[01])';
const YEAR = '(?:19|20)\\d\\d';
/** Not `2027-03-12` or `10.11.12`, which programs write as ids. */
const DATES = [
  `${DAY}\\.?[-/ ](?:${MONTH}|${SMALL_MONTH})\\.?(?:[-/ ](?:${YEAR}|\\d\\d))?`,
  `${MONTH}[- ]\\d\\d`,
  `${DAY}/${DAY}/${YEAR}`,
  `\\d\\d\\.(?:0\\d|1[0-2])\\.${YEAR}`,
  '(?:\\d{4}[年년] ?)?\\d\\d?[月월] ?\\d\\d?[日일]',
];
const DATE = new RegExp(`^(?:${DATES.join('|')})(?: \\d\\d?:\\d\\d(?::\\d\\d)?(?: [AP]M)?)?$`);

/** A guarded cell passes, as a spreadsheet leaves it alone. */
export function dateFault(name: string, cell: Cell | undefined): Fault | undefined {
  if (typeof cell !== 'string' || !DATE.test(cell.trim())) return undefined;
  return new Fault(
    `The ${name} ${shown(cell.trim())} looks like a date that a spreadsheet made of another id. ` +
      'Export the column as text. If the id is right, write it as ="…".',
  );
}
