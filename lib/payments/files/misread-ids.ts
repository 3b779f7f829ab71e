// Ids that are well formed, but may not be the ones that were typed.
import { type Cell, Fault, shown } from './cells.js';
import { ASCII } from './ids.js';

const VOWEL = '[aeiouáéíóúäöü]';
const CONSONANT = '[b-df-hj-np-tv-z]';

/**
 * Where a character of Windows-1252 is beyond doubt: other code pages have the same one for its byte,
 * or a letter that their languages do not put there. Each comment gives that other letter.
 */
const WESTERN_SPELLINGS = [
  '[äöüßéóíúôå]',
  '(?<![ao]|ei)á', // ß
  `(?<=${VOWEL})ç|ç(?=${VOWEL}|[ãõ])`, // ē
  `(?<=${VOWEL})[ëî]|(?<=o)û`, // ė ī ū
  `(?<!${VOWEL})[øæ](?=${CONSONANT})`, // ř ć
  `(?<=${CONSONANT})è(?!k)(?=${CONSONANT})|(?<=i)è(?=[rv]e)`, // č
  `ñ(?=${VOWEL})`, // ń
  'ã(?=[oe])|õ(?=e)', // ă ő
  '(?<=[ao])ï(?=[cs])', // ď
  `(?<=${CONSONANT})[àò](?!\\p{L})`, // ŕ ň
  'œ(?=u)', // ś
  '(?<=\\b[a-z])[’´]|[’´](?=s\\b)|(?<= )–(?= )', // í ñ
];
const WESTERN = new RegExp(WESTERN_SPELLINGS.join('|'), 'giu');
/** A Mac has its ä, ö and é at these bytes, so their case counts. */
const CARONS = /(?<=[aeiouáéí])[šž]|[šž](?=[aeiouáéí])|(?<!\p{L})[ŠŽ]/gu;
/** Words of other scripts come out as accents alone. */
const ACCENTS_ALONE = /[^ -~]{3}|(?<![a-z]|[^ -~])\p{L}(?<![a-z])\p{L}?(?<![a-z])(?!\p{L})/iu;

/** A legacy file does not name its code page, and the bytes of `Dvořák` in one are `Dvoøák` in another. */
export function codePageFault(customerId: string): Fault | undefined {
  if (ASCII.test(customerId)) return undefined;
  if (ASCII.test(customerId.replace(CARONS, 's').replace(WESTERN, '')) && !ACCENTS_ALONE.test(customerId))
    return undefined;
  return new Fault(
    `The customer id ${shown(customerId)} may be garbled: the file is not Unicode, ` +
      'and other code pages have other letters for these bytes. Save the file as UTF-8.',
  );
}

// As spreadsheets abbreviate months in English and German, and then in the other languages of western Europe.
const MONTH =
  '(?:Jan|Feb|Mar|Mrz|Mär|Apr|May|Mai|Jun|Jul|Aug|Sept?|Oct|Okt|Nov|Dec|Dez|' +
  'janv?|ene|gen|feb|fev|févr|mars?|mrt|a[pbv]r|ma[gijy]|mei|jui?[nl]|giu|lug|aug|ago|août|sept?|set|o[cktu]t|nov|de[cz]|d[ié]c)\\.?';
const DAY = '(?:0?[1-9]|[12]\\d|3[01])';
const YEAR = '(?:19|20)\\d\\d';
const DATES = [
  `${DAY}\\.?[-/ ]${MONTH}(?:[-/ ](?:${YEAR}|\\d\\d))?`,
  `${MONTH}[-/ ]\\d\\d`,
  `${DAY}/${DAY}/\\d\\d|(?=.{8})${DAY}\\.${DAY}\\.\\d\\d`,
  `${DAY}[-./]${DAY}[-./]${YEAR}`,
  `${YEAR}[-./](?:0?[1-9]|1[0-2])[-./]${DAY}`,
  '(?:\\d{4}[年년] ?)?\\d\\d?[月월] ?\\d\\d?[日일]',
];
const DATE = new RegExp(`^(?:${DATES.join('|')})(?: \\d\\d?:\\d\\d(?::\\d\\d)?(?: [AP]M)?)?$`);

/** A spreadsheet opens `3-12` as a date, and saves `12-Mar`. It leaves a guarded cell alone. */
export function dateFault(name: string, cell: Cell | undefined): Fault | undefined {
  if (typeof cell !== 'string' || !DATE.test(cell.trim())) return undefined;
  return new Fault(
    `The ${name} ${shown(cell.trim())} looks like a date that a spreadsheet made of another id. ` +
      'Export the column as text. If the id is right, write it as ="…".',
  );
}
