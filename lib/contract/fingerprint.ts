import { hash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';
import { InputInvalid } from './errors.js';
import { findNonJson, isPlainObject } from './json.js';

// JSON text escapes a surrogate only if it lacks its other half.
const LONE_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89a-f]/;

/** RFC 8785 text. */
export function canonicalJson(value: unknown): string {
  // Checked first, because the library turns a Map into {}, and different requests would collide.
  const fault = findNonJson(value, 'input');
  if (fault) throw new InputInvalid(`${fault}, which JSON cannot hold. Nothing was run.`);
  const text = stringify(value) ?? 'null';
  if (text.includes('\\ud') && LONE_SURROGATE.test(text)) {
    throw new InputInvalid('The input is not valid JSON: it holds a lone surrogate. Nothing was run.');
  }
  return text;
}

/** SHA-256 over canonical JSON. Stored: a change here turns every duplicate into a conflict. */
export const fingerprintOf = (value: unknown): string => fingerprintOfCanonical(canonicalJson(value));

export const fingerprintOfCanonical = (text: string): string => hash('sha256', text, 'base64url');

/** Enough of an input to name what differs later: numbers as they are, any other field as a short hash. */
export type Outline = Record<string, number | string>;

// Keeps a small record within one write unit.
const MAX_OUTLINE_BYTES = 240;

export function outlineOf(value: unknown): Outline {
  const fields: [string, number | string][] = [];
  let bytes = 0;
  for (const name of isPlainObject(value) ? Object.keys(value).sort() : []) {
    const field = (value as Record<string, unknown>)[name];
    if (field === undefined || name === '' || name in Object.prototype) continue;
    bytes += Buffer.byteLength(name) + 8;
    if (bytes > MAX_OUTLINE_BYTES) break;
    fields.push([name, outlineField(field)]);
  }
  return Object.fromEntries(fields);
}

function outlineField(field: unknown): number | string {
  // DynamoDB's numbers have a narrower range than JavaScript's.
  const storable = typeof field === 'number' && (field === 0 || (Math.abs(field) > 1e-9 && Math.abs(field) < 1e15));
  return storable ? field : fingerprintOf(field).slice(0, 6);
}

/** Completes the sentence "… was first seen with". */
export function describeDifference(first: Outline | undefined, now: Outline): string {
  const differences = Object.keys({ ...first, ...(first && now) })
    .filter((name) => first?.[name] !== now[name])
    .map((name) =>
      typeof first?.[name] === 'number' && typeof now[name] === 'number'
        ? `${name} ${first[name]}, now ${now[name]}`
        : `another ${name}`,
    );
  return differences.join(' and ') || 'other content';
}
