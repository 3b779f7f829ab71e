// Powertools drives the claim, execute, replay cycle. Its persistence layer is ours, which is where the guarantees are.
import {
  IdempotencyConfig,
  IdempotencyItemAlreadyExistsError,
  makeIdempotent,
} from '@aws-lambda-powertools/idempotency';
import { BasePersistenceLayer, IdempotencyRecord } from '@aws-lambda-powertools/idempotency/persistence';
import type { Context } from 'aws-lambda';
import { currentScope, withinScope } from './scope.js';

/** One call's part in the cycle. */
export interface Cycle<T> {
  /** Returns the stored result, or nothing once this call holds the claim. */
  claim(): Promise<T | undefined>;
  execute(): Promise<T>;
  complete(result: T): Promise<void>;
  /** Follows a failed `execute`. */
  release(error: unknown): Promise<void>;
}

interface Turn {
  cycle: Cycle<unknown>;
  stored?: unknown;
  failure?: { error: unknown };
}

const currentTurn = (): Turn => currentScope().turn as Turn;

/** Keeps an error from Powertools, which would wrap it, or run the work again for one of a certain name. */
async function shielded<T>(phase: (turn: Turn) => Promise<T>): Promise<T> {
  const turn = currentTurn();
  try {
    return await phase(turn);
  } catch (error) {
    turn.failure = { error };
    throw new Error('The cycle failed.');
  }
}

class Persistence extends BasePersistenceLayer {
  protected async _putRecord(): Promise<void> {
    const turn = currentTurn();
    turn.stored = await shielded(({ cycle }) => cycle.claim());
    if (turn.stored !== undefined) throw new IdempotencyItemAlreadyExistsError('completed');
  }

  // Carries no expiry: a record protects for as long as it exists.
  protected async _getRecord(idempotencyKey: string): Promise<IdempotencyRecord> {
    const responseData = currentTurn().stored as IdempotencyRecord['responseData'];
    return new IdempotencyRecord({ idempotencyKey, status: 'COMPLETED', responseData });
  }

  protected _updateRecord({ responseData }: IdempotencyRecord): Promise<void> {
    return shielded(({ cycle }) => cycle.complete(responseData));
  }

  protected _deleteRecord(): Promise<void> {
    return shielded(({ cycle, failure }) => cycle.release(failure?.error));
  }
}

class AlwaysOn extends IdempotencyConfig {
  // POWERTOOLS_IDEMPOTENCY_DISABLED would switch the protection off in silence.
  override isEnabled(): boolean {
    return true;
  }
}

/** One per operation, since a persistence layer keeps its first configuration and its latest prefix. */
export function cycleRunner<T>(name: string): (key: string, cycle: Cycle<T>) => Promise<T> {
  // Each claim works out its own lease; Powertools only needs to see a context, or it warns.
  const lambdaContext = { getRemainingTimeInMillis: () => 1 } as Context;
  const run = makeIdempotent((_key: string) => shielded(({ cycle }) => cycle.execute()), {
    persistenceStore: new Persistence(),
    config: new AlwaysOn({ lambdaContext }),
    keyPrefix: name,
  });
  return async (key, cycle) => {
    const turn: Turn = { cycle };
    try {
      return (await withinScope({ turn }, () => run(key))) as T;
    } catch (error) {
      throw turn.failure ? turn.failure.error : error;
    }
  };
}
