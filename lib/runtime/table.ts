import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AttributeValue,
  BatchGetItemCommand,
  DeleteItemCommand,
  DynamoDBClient,
  type DynamoDBClientConfig,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type QueryCommandInput,
  UpdateItemCommand,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { hasName, Misconfigured, StoreUnavailable } from '../contract/errors.js';
import { type ItemKey, type ListName, listShard, SHARDS } from '../contract/keys.js';
import { FORMAT, type Item, TABLE } from '../contract/records.js';
import { checkEnvName } from '../contract/settings.js';
import { retrying } from './aws.js';
import { leanClient } from './lean-client.js';

type Attributes = Record<string, AttributeValue>;

/** A DynamoDB expression, in which `#name` is that attribute and `:name` is `values.name`. */
export interface Condition {
  expression: string;
  values?: Record<string, unknown>;
}

export const ABSENT: Condition = { expression: 'attribute_not_exists(#pk)' };

/** Holds when each attribute has the given value, or is absent where that is `undefined`. */
export function matching(expected: Record<string, unknown>): Condition {
  const clauses = Object.entries(expected).map(([name, value]) =>
    value === undefined ? `attribute_not_exists(#${name})` : `#${name} = :${name}`,
  );
  return { expression: clauses.join(' AND '), values: expected };
}

/** A refused write brings the item that stood in its way. That may be the write's own first try, whose reply was lost. */
export type Written<T> = { ok: true; item: T } | { ok: false; current: T | undefined };

export interface ReadOptions {
  /** Default true. An eventually consistent read costs half, and may be a second out of date. */
  consistent?: boolean;
}

const MAX_BATCH_KEYS = 100;
const MAX_BATCH_ROUNDS = 10;

const toAttributes = (value: object): Attributes => marshall(value, { removeUndefinedValues: true });
const keyAttributes = ({ pk, sk }: ItemKey): Attributes => ({ pk: { S: pk }, sk: { S: sk } });
const identity = ({ pk, sk }: ItemKey): string => JSON.stringify([pk, sk]);

export function fromAttributes<T extends Item>(attributes: Attributes): T {
  const item = unmarshall(attributes) as T;
  if (item.format > FORMAT) {
    throw new Misconfigured(
      `${item.pk} has record format ${item.format}, and this release reads up to ${FORMAT}. Upgrade onceflow.`,
    );
  }
  return item;
}

function placeholders(expression: string, values: Record<string, unknown> = {}) {
  const names = expression.match(/#\w+/g) ?? [];
  const used = (expression.match(/:\w+/g) ?? []).map((name) => [name, values[name.slice(1)]]);
  return {
    ExpressionAttributeNames: Object.fromEntries(names.map((name) => [name, name.slice(1)])),
    ExpressionAttributeValues: used.length > 0 ? toAttributes(Object.fromEntries(used)) : undefined,
  };
}

function guardedBy(condition: Condition | undefined) {
  return (
    condition && {
      ConditionExpression: condition.expression,
      ReturnValuesOnConditionCheckFailure: 'ALL_OLD' as const,
      ...placeholders(condition.expression, condition.values),
    }
  );
}

/** One environment's view of the table. Each request is retried within the scope's time. */
export class Table {
  readonly name: string;
  readonly env: string;
  readonly client: DynamoDBClient;

  constructor(options: { name: string; env: string; clientConfig?: DynamoDBClientConfig }) {
    this.name = options.name;
    this.env = checkEnvName(options.env);
    this.client = leanClient(DynamoDBClient, options.clientConfig);
  }

  async get<T extends Item>(key: ItemKey, { consistent = true }: ReadOptions = {}): Promise<T | undefined> {
    const input = { TableName: this.name, Key: keyAttributes(key), ConsistentRead: consistent };
    const { Item } = await retrying('DynamoDB', (limit) => this.client.send(new GetItemCommand(input), limit));
    return Item && fromAttributes<T>(Item);
  }

  /** The items in the order of `keys`, which may repeat. All its requests run at once, so bound `keys`. */
  async getMany<T extends Item>(keys: readonly ItemKey[], options: ReadOptions = {}): Promise<(T | undefined)[]> {
    const distinct = [...new Map(keys.map((key) => [identity(key), keyAttributes(key)])).values()];
    const batches = Array.from({ length: Math.ceil(distinct.length / MAX_BATCH_KEYS) }, (_, index) =>
      this.#getBatch<T>(distinct.slice(index * MAX_BATCH_KEYS, (index + 1) * MAX_BATCH_KEYS), options),
    );
    const found = new Map((await Promise.all(batches)).flat().map((item) => [identity(item), item]));
    return keys.map((key) => found.get(identity(key)));
  }

  async #getBatch<T extends Item>(keys: Attributes[], { consistent = true }: ReadOptions): Promise<T[]> {
    const items: T[] = [];
    for (let unread = keys, round = 0; unread.length > 0; round++) {
      if (round === MAX_BATCH_ROUNDS) throw new StoreUnavailable(`DynamoDB left ${unread.length} keys unread.`);
      if (round > 0) await sleep(Math.random() * Math.min(1000, 25 * 2 ** round));
      const input = { RequestItems: { [this.name]: { Keys: unread, ConsistentRead: consistent } } };
      const reply = await retrying('DynamoDB', (limit) => this.client.send(new BatchGetItemCommand(input), limit));
      for (const attributes of reply.Responses?.[this.name] ?? []) items.push(fromAttributes<T>(attributes));
      unread = reply.UnprocessedKeys?.[this.name]?.Keys ?? [];
    }
    return items;
  }

  put<T extends Item>(item: T, condition?: Condition): Promise<Written<T>> {
    const input = { TableName: this.name, Item: toAttributes(item), ...guardedBy(condition) };
    return this.#write(item, async (limit) => {
      await this.client.send(new PutItemCommand(input), limit);
      return item;
    });
  }

  /** Sets the given attributes of an existing item, and removes those that are `undefined`. */
  update<T extends Item>(key: ItemKey, changes: Partial<T>, condition?: Condition): Promise<Written<T>> {
    const entries = Object.entries(changes);
    const set = entries.filter(([, value]) => value !== undefined).map(([name]) => `#${name} = :new_${name}`);
    const remove = entries.filter(([, value]) => value === undefined).map(([name]) => `#${name}`);
    const update = [set.length && `SET ${set.join(', ')}`, remove.length && `REMOVE ${remove.join(', ')}`]
      .filter(Boolean)
      .join(' ');
    const guard = `attribute_exists(#pk)${condition ? ` AND (${condition.expression})` : ''}`;
    const values = { ...condition?.values, ...Object.fromEntries(entries.map(([name, v]) => [`new_${name}`, v])) };
    const input = {
      TableName: this.name,
      Key: keyAttributes(key),
      UpdateExpression: update,
      ConditionExpression: guard,
      ReturnValues: 'ALL_NEW',
      ReturnValuesOnConditionCheckFailure: 'ALL_OLD',
      ...placeholders(`${update} ${guard}`, values),
    } as const;
    return this.#write(key, async (limit) => {
      const reply = await this.client.send(new UpdateItemCommand(input), limit);
      return fromAttributes<T>(reply.Attributes as Attributes);
    });
  }

  async delete(key: ItemKey, condition?: Condition): Promise<boolean> {
    const input = { TableName: this.name, Key: keyAttributes(key), ...guardedBy(condition) };
    const written = await this.#write(key, async (limit) => {
      await this.client.send(new DeleteItemCommand(input), limit);
      return { ...key, format: FORMAT };
    });
    return written.ok || written.current === undefined;
  }

  async #write<T extends Item>(
    key: ItemKey,
    request: (limit: { abortSignal: AbortSignal }) => Promise<T>,
  ): Promise<Written<T>> {
    try {
      return { ok: true, item: await retrying('DynamoDB', request) };
    } catch (error) {
      if (!hasName(error, 'ConditionalCheckFailedException')) throw error;
      const { Item } = error as { Item?: Attributes };
      return { ok: false, current: Item ? fromAttributes<T>(Item) : await this.get<T>(key) };
    }
  }

  /** Every item of a partition, read consistently, in the order of its sort key. */
  async partition<T extends Item>(pk: string, prefix?: string): Promise<T[]> {
    const expression = `#pk = :pk${prefix ? ' AND begins_with(#sk, :prefix)' : ''}`;
    const items: T[] = [];
    for await (const item of this.query<T>({ expression, values: { pk, prefix } }, { ConsistentRead: true })) {
      items.push(item);
    }
    return items;
  }

  /** One of the index's lists, in no order. The index lags, so read an item again before acting on it. */
  async *list<T extends Item>(list: ListName, { dueBy }: { dueBy?: number } = {}): AsyncGenerator<T> {
    const expression = `#list = :list${dueBy === undefined ? '' : ' AND #dueAt <= :dueBy'}`;
    const shards = Array.from({ length: SHARDS }, (_, shard) =>
      this.query<T>(
        { expression, values: { list: listShard(this.env, list, shard), dueBy } },
        { IndexName: TABLE.index.name },
      ),
    );
    // The first pages come at once, and a shard's next only on demand, which bounds both time and memory.
    const heads = await Promise.all(shards.map((shard) => shard.next()));
    for (const [index, head] of heads.entries()) {
      if (head.done) continue;
      yield head.value;
      yield* shards[index] as AsyncGenerator<T>;
    }
  }

  async *query<T extends Item>(keys: Condition, options: Partial<QueryCommandInput> = {}): AsyncGenerator<T> {
    let ExclusiveStartKey = options.ExclusiveStartKey;
    do {
      const input = {
        TableName: this.name,
        KeyConditionExpression: keys.expression,
        ...placeholders(keys.expression, keys.values),
        ...options,
        ExclusiveStartKey,
      };
      const page = await retrying('DynamoDB', (limit) => this.client.send(new QueryCommand(input), limit), 10_000);
      for (const attributes of page.Items ?? []) yield fromAttributes<T>(attributes);
      ExclusiveStartKey = page.LastEvaluatedKey;
    } while (ExclusiveStartKey);
  }
}
