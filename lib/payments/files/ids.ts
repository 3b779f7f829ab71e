import { type Cell, Fault, type NumberCell, shown, unguarded } from './cells.js';
import { LIMITS } from './limits.js';

const NAMES = { paymentId: 'payment id', customerId: 'customer id' } as const;

/** Most ids, which none of the rules below could change or reject. */
const ORDINARY = /^(?:[A-Za-z][\w-]*\d|\d+)$/;
const ASCII = /^[ -~]*$/;
/** Soft hyphens, zero-width spaces and direction marks, which come along when an id is pasted. */
const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g;
const SCIENTIFIC = /^\d(?:[.,]\d+e[+-]?|e[+-])\d+$/i;
const FORMATTED_NUMBER = /^(?:\d+[.,]0+|[1-9]\d{0,2}(?:,\d{3})+(?:\.0+)?)$/;
const PLACEHOLDER = /^(?:null|none|nan|n\/a|undefined|\\N|-+|#+|<NA>|\((?:null|blank)\)|\[object Object\])$/i;
/** As in `#REF!`, in any of a spreadsheet's languages. */
const SPREADSHEET_ERROR = /^#(?:N\/[ABD]|NV|DIV\/0!|[¡¿]?\p{L}+[!?])$/iu;
const TOTAL = /^(?:(?:grand |sub[ -]?)?totals?|totaa?le?|sum|summe|gesamt(?:summe)?) ?:?$/i;
/** Not a name's own apostrophe, as in `'t Hooft`. */
const GUARDED = /^'([^\s']+)'?$/;
/** Any byte of a UTF-8 character but its first, as Windows-1252 shows it. */
const TAIL = '[\\u0080-\\u00bf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]';
/** What UTF-8 looks like once it has been read as a legacy encoding, such as `Ã¼` for `ü`. */
export const GARBLED = new RegExp(`\\ufffd|[Â-Å]${TAIL}|(?:[Æ-ß]${TAIL}){2}|[à-ð](?![\\u00a0…])${TAIL}{2}|â€`);
/** Cyrillic, Polish or Japanese text when read as Western: `Èâàí`, `£ukasz`, `MŸller`. Not the Icelandic `Sæþór`. */
const NOT_WESTERN = /(?!.þó)[^ -~]{3}|[£¥³¹¿¯]\p{L}|\p{L}[£¥³¹¿¯]|\p{L}[ŠŽŸ]\p{Ll}|\p{Ll}[ŠŽŸ]/u;

/** An id as text, in the one form under which it is stored. */
export function readId(field: keyof typeof NAMES, cell: Cell | undefined, unicode: boolean): string | Fault {
  const name = NAMES[field];
  if (typeof cell === 'object') {
    return 'unusable' in cell ? new Fault(`The ${name} is ${cell.unusable}.`) : fromNumber(name, cell);
  }
  if (cell && cell.length <= LIMITS.idLength && ORDINARY.test(cell)) return cell;
  const guarded = GUARDED.exec(cell?.trim() ?? '')?.[1];
  let id = unguarded(guarded && (field === 'paymentId' || /\d/.test(guarded)) ? guarded : (cell ?? ''));
  const refuse = (reason: string): Fault => new Fault(`The ${name} ${shown(id)} ${reason}.`);

  if (!ASCII.test(id)) {
    if (field === 'paymentId' && !unicode) {
      return refuse('is not ASCII, and the file is not Unicode, so it could be misread. Save the file as UTF-8');
    }
    if (GARBLED.test(id) || !id.isWellFormed() || (!unicode && NOT_WESTERN.test(id))) {
      return refuse('holds garbled characters. Export it again as UTF-8');
    }
    // Two spellings of one payment id would be paid twice, so full-width letters and the like are folded too.
    id = id
      .replace(INVISIBLE, '')
      .replace(/\p{Zs}/gu, ' ')
      .normalize(field === 'paymentId' ? 'NFKC' : 'NFC')
      .trim();
    if (/\p{Cc}/u.test(id)) return refuse('holds a line break or another control character');
  }
  if (id === '') return new Fault(`The ${name} is missing.`);
  if (id.length > LIMITS.idLength) return refuse(`is longer than ${LIMITS.idLength} characters`);
  if (PLACEHOLDER.test(id) || SPREADSHEET_ERROR.test(id)) return refuse('stands for a missing value');
  if (field === 'paymentId' && TOTAL.test(id)) return refuse('marks a row of totals');
  // Saving in a legacy encoding leaves a question mark for each character that it lacks.
  if (id.includes('??')) return refuse('has lost characters to question marks. Export it again as UTF-8');
  if (SCIENTIFIC.test(id)) {
    return refuse('was turned into scientific notation by a spreadsheet, and has lost digits. Format it as text');
  }
  if (FORMATTED_NUMBER.test(id))
    return refuse('was turned into a grouped or decimal number. Export the column as text');
  return id;
}

function fromNumber(name: string, { digits, format }: NumberCell): string | Fault {
  if (!/^\d+$/.test(digits) || digits.length > LIMITS.idLength) {
    return new Fault(`The ${name} ${shown(digits)} is a number that may have lost digits. Write it as text.`);
  }
  if (format === undefined) return digits;
  // The same sheet saved as CSV holds what the cell shows, and the two must be one payment.
  if (/^0+$/.test(format)) return digits.padStart(format.length, '0');
  return new Fault(`The ${name} ${digits} is shown otherwise, in the format ${shown(format)}. Enter it as text.`);
}
