import { outputDescription, type StorePart } from '../contract/deployment.js';
import { ENV, readTunables } from '../contract/settings.js';
import type { Call, Reply } from '../local/index.js';
import { cloudFormationService } from '../local/services/cloudformation.js';

/** A store without an app has no stack, and the command line finds an environment by its stack's outputs. */
export function describeStore(variables: Record<string, string>, call: Call): Promise<Reply> {
  const { [ENV.table]: table = '', [ENV.resultsBucket]: resultsBucket = '', [ENV.env]: env = '' } = variables;
  const part: StorePart = { kind: 'store', table, resultsBucket, tunables: readTunables(variables) };
  const outputs = [{ key: 'Store', value: JSON.stringify(part), description: outputDescription(env) }];
  return cloudFormationService([{ name: 'Store', resources: [], outputs }])(call, new AbortController().signal);
}
