// What became of each upload, for operators and for whoever waits on one.
import { stringify } from 'csv-stringify/sync';
import { type Item, TABLE } from '../contract/records.js';
import type { Table } from '../runtime/table.js';
import {
  type Details,
  type DetailsRecord,
  nameOf,
  noCounts,
  type ObjectName,
  objectIdOf,
  partitionOfUpload,
  type Reject,
  type TallyRecord,
  type UploadCounts,
  type UploadRecord,
  unpack,
  uploadList,
  uploadSortKeys,
} from './records.js';

export { newUploadKey, type Reject, type UploadCounts } from './records.js';

export interface Upload extends ObjectName {
  id: string;
  name: string;
  workflow: string;
  receivedAt: number;
  /** `read`: every row has been rejected, found known, or queued to start. */
  state: 'reading' | 'read' | 'unreadable';
  /** Why it is unreadable or, while it is being read, why the latest attempt failed. */
  error?: string;
  counts: UploadCounts;
}

function summaryOf(record: UploadRecord, items: readonly Item[]): Upload {
  const counts = noCounts();
  let tallies = 0;
  for (const item of items) {
    if (item.sk.startsWith(`${record.sk}#part#`)) {
      tallies++;
      for (const name of Object.keys(counts) as (keyof UploadCounts)[])
        counts[name] += (item as TallyRecord).counts[name];
    } else if (item.sk.startsWith(`${record.sk}#race#`)) {
      for (const [name, verdict] of Object.entries(item)) {
        if (!name.startsWith('row')) continue;
        counts.new--;
        counts[verdict as keyof UploadCounts]++;
      }
    }
  }
  // A row can lose its race before its part has been tallied.
  counts.new = Math.max(0, counts.new);
  const { id, bucket, key, workflow, receivedAt } = record;
  const state = tallies === record.parts ? 'read' : record.unreadable ? 'unreadable' : 'reading';
  const error = state === 'read' ? undefined : (record.unreadable ?? record.setback);
  return { id, name: nameOf(key), bucket, key, workflow, receivedAt, state, ...(error && { error }), counts };
}

async function latestUnder(table: Table, id: string, prefix: string): Promise<Upload | undefined> {
  const items = await table.partition(partitionOfUpload(table.env, id), prefix);
  const records = items.filter((item): item is UploadRecord => 'receivedAt' in item);
  const [latest] = records.sort((a, b) => b.receivedAt - a.receivedAt);
  return latest && summaryOf(latest, items);
}

export async function getUpload(table: Table, id: string): Promise<Upload | undefined> {
  const upload = await latestUnder(table, id, uploadSortKeys.upload(id));
  return upload?.id === id ? upload : undefined;
}

/** The latest upload under an object's name. Nothing until its event has been received. */
export const findUpload = (table: Table, object: ObjectName): Promise<Upload | undefined> =>
  latestUnder(table, objectIdOf(object), uploadSortKeys.summaries);

const READ_AT_ONCE = 20;

/** Newest first. The list comes from the index, so an upload of the last second may be missing. */
export async function listUploads(table: Table, { limit = 50 }: { limit?: number } = {}): Promise<Upload[]> {
  const ids: string[] = [];
  const keys = { expression: '#list = :list', values: { list: uploadList(table.env) } };
  const options = { IndexName: TABLE.index.name, ScanIndexForward: false, Limit: Math.min(limit, 1000) };
  for await (const { id } of table.query<UploadRecord>(keys, options)) if (ids.push(id) >= limit) break;

  const uploads: (Upload | undefined)[] = [];
  for (let start = 0; start < ids.length; start += READ_AT_ONCE) {
    uploads.push(...(await Promise.all(ids.slice(start, start + READ_AT_ONCE).map((id) => getUpload(table, id)))));
  }
  return uploads.filter((upload) => upload !== undefined);
}

export async function* detailsOf(table: Table, id: string): AsyncIterable<Details> {
  const values = { pk: partitionOfUpload(table.env, id), prefix: uploadSortKeys.allDetails(id) };
  const keys = { expression: '#pk = :pk AND begins_with(#sk, :prefix)', values };
  for await (const { packed } of table.query<DetailsRecord>(keys, { ConsistentRead: true })) yield unpack(packed);
}

/** The stored form of the workflow keys of an upload's new and known rows. A new row's record may not exist yet. */
export async function* uploadKeys(table: Table, id: string): AsyncIterable<string[]> {
  for await (const { keys } of detailsOf(table, id)) if (keys.length > 0) yield keys;
}

/** In the file's order, and then the conflicts that showed only when two files raced. */
export async function* uploadRejects(table: Table, id: string): AsyncIterable<Reject> {
  for await (const { rejects } of detailsOf(table, id)) yield* rejects;
}

/** The rejects as CSV. A cell that a spreadsheet would run as a formula gets a leading apostrophe. */
export async function* rejectsCsv(table: Table, id: string): AsyncIterable<string> {
  const columns = ['line', 'kind', 'key', 'reason'];
  yield stringify([columns]);
  for await (const { rejects } of detailsOf(table, id)) {
    if (rejects.length > 0) yield stringify(rejects, { columns, escape_formulas: true });
  }
}
