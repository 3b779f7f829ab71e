import { SFNClient } from '@aws-sdk/client-sfn';
import type { WorkflowPart } from '../contract/deployment.js';
import { hasName } from '../contract/errors.js';
import type { WorkflowRecord } from '../contract/records.js';
import { launch } from '../runtime/executions.js';
import { leanClient } from '../runtime/lean-client.js';
import type { Deployment } from './deployment.js';

export type Launcher = (part: WorkflowPart, record: WorkflowRecord) => Promise<void>;

/** Starts the execution that a record names. If Step Functions throttles for too long, the sweep starts it. */
export function launcherOf({ clientConfig }: Deployment): Launcher {
  const client = leanClient(SFNClient, clientConfig);
  return ({ stateMachineArn }, record) =>
    launch(stateMachineArn, record, client).catch((error: unknown) => {
      if (!hasName(error, 'StoreUnavailable')) throw error;
    });
}
