// The command that does what an operation does, ready to paste into a shell.
import type { Deployment } from './deployment.js';
import { UNPRINTABLE } from './printable.js';

export function shellQuote(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (word.search(UNPRINTABLE) < 0) return `'${word.replaceAll("'", "'\\''")}'`;
  const asBytes = (character: string): string => Buffer.from(character).toString('hex').replace(/../g, '\\x$&');
  return `$'${word.replace(/['\\]/g, '\\$&').replace(UNPRINTABLE, asBytes)}'`;
}

/** `options` are named as in code: `{ dryRun: true }` gives `--dry-run`. */
export function commandLine(
  { flags }: Pick<Deployment, 'flags'>,
  command: string,
  operands: readonly string[] = [],
  options: object = {},
): string {
  const named = Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    if (value === undefined || value === false) return [];
    if (value === true) return [flag];
    return String(value).startsWith('-') ? [`${flag}=${value}`] : [flag, String(value)];
  });
  const looksLikeFlag = operands.some((operand) => operand.startsWith('-'));
  const words = looksLikeFlag ? [...named, ...flags, '--', ...operands] : [...operands, ...named, ...flags];
  return ['onceflow', command, ...words.map(shellQuote)].join(' ');
}
