import { setTimeout as sleep } from 'node:timers/promises';
import { CloudFormationClient, DescribeStacksCommand, type Stack } from '@aws-sdk/client-cloudformation';
import { outputDescription, type Part } from '../contract/deployment.js';
import { summarize } from '../contract/errors.js';
import { checkEnvName } from '../contract/settings.js';
import { ONE_ATTEMPT, retrying } from '../runtime/aws.js';
import type { Store } from '../runtime/store.js';
import { Table } from '../runtime/table.js';
import { NotConnected } from './errors.js';

type Credentials = CloudFormationClient['config']['credentials'];

/** One environment, as its stacks' outputs describe it. Every operation takes one. */
export interface Deployment {
  env: string;
  /** `aws`, or another partition of AWS. */
  partition: string;
  region: string;
  account: string;
  store: Store;
  parts: Part[];
  /** For an SDK client whose calls go through `retrying`. All share one search for credentials. */
  clientConfig: { region: string; credentials: Credentials; maxAttempts: number };
  /** The flags that point a command at this deployment, such as `--env prod`. */
  flags: string[];
}

// A credential process may ask a person for a code.
const CREDENTIALS_MS = 120_000;
const DESCRIBE_MS = 10_000;
const BAD_CREDENTIALS = /^(ExpiredToken|InvalidClientTokenId|UnrecognizedClient|SignatureDoesNotMatch)/;

/** Finds an environment in the account and Region that the standard AWS settings name. */
export async function connect({ env, flags = [] }: { env: string; flags?: string[] }): Promise<Deployment> {
  const marker = outputDescription(checkEnvName(env));
  const client = new CloudFormationClient(ONE_ATTEMPT);
  const clientConfig = { ...(await settingsOf(client)), ...ONE_ATTEMPT };
  const { region } = clientConfig;
  const stacks = await describeStacks(client, region);
  const outputs = stacks.flatMap(({ StackId = '', Outputs = [] }) => Outputs.map((output) => ({ ...output, StackId })));
  const ours = outputs.filter(({ Description }) => Description === marker);
  const parts = ours.map(({ OutputValue = '' }) => JSON.parse(OutputValue) as Part);
  const [store, rival] = partsOf({ parts }, 'store');
  if (!store) {
    const prefix = outputDescription('');
    const marks = outputs.flatMap(({ Description: mark }) => (mark?.startsWith(prefix) && mark !== marker ? mark : []));
    const others = [...new Set(marks)].map((mark) => mark.slice(prefix.length)).sort();
    throw new NotConnected(
      others.length > 0
        ? `There is no environment "${env}" in ${region}, only ${others.join(', ')}: choose one with --env.`
        : `There is no environment "${env}", nor any other, in ${region}: check --region and --profile, or use --local.`,
    );
  }
  if (rival) throw new NotConnected(`Two stores in ${region} are both named "${env}": give each app its own env.`);
  const [, partition = 'aws', , , account = ''] = ours[0]?.StackId.split(':') ?? [];
  const table = new Table({ name: store.table, env, clientConfig });
  const { tunables, resultsBucket } = store;
  return { env, partition, region, account, store: { table, tunables, resultsBucket }, parts, clientConfig, flags };
}

export function partsOf<Kind extends Part['kind']>(
  { parts }: Pick<Deployment, 'parts'>,
  kind: Kind,
): Extract<Part, { kind: Kind }>[] {
  return parts.filter((part): part is Extract<Part, { kind: Kind }> => part.kind === kind);
}

async function settingsOf({ config }: CloudFormationClient): Promise<{ region: string; credentials: Credentials }> {
  const region = await config.region().catch((cause: unknown) => {
    const problem = /missing/i.test(summarize(cause).message) ? 'No AWS Region is set' : 'That is no AWS Region';
    throw new NotConnected(`${problem}: give --region or --profile, set AWS_REGION, or use --local.`, { cause });
  });
  const tooLate = sleep(CREDENTIALS_MS, undefined, { ref: false }).then(() => Promise.reject(new Error('timed out')));
  await Promise.race([config.credentials(), tooLate]).catch((cause: unknown) => {
    const detail = summarize(cause).message.replace(/\s+/g, ' ').replace(/\.$/, '');
    throw new NotConnected(`No AWS credentials were found (${detail}): sign in, give --profile, or use --local.`, {
      cause,
    });
  });
  return { region, credentials: config.credentials };
}

async function describeStacks(client: CloudFormationClient, region: string): Promise<Stack[]> {
  const stacks: Stack[] = [];
  let NextToken: string | undefined;
  try {
    do {
      const command = new DescribeStacksCommand({ NextToken });
      const page = await retrying('CloudFormation', (limit) => client.send(command, limit), DESCRIBE_MS);
      stacks.push(...(page.Stacks ?? []));
      NextToken = page.NextToken;
    } while (NextToken);
    return stacks;
  } catch (cause) {
    const { name, message } = summarize((cause as Error).cause ?? cause);
    const sentence = BAD_CREDENTIALS.test(name)
      ? `AWS refused these credentials in ${region} (${name}): sign in again, or check --profile and --region.`
      : name.startsWith('AccessDenied')
        ? `These credentials may not list the stacks in ${region}: attach Onceflow's read-only or operator policy.`
        : `CloudFormation cannot be reached in ${region} (${message || name}): check --region and the network.`;
    throw new NotConnected(sentence, { cause });
  }
}
