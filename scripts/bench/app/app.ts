// The reference application, and beside it a pipeline of the same shape on stock Powertools and NodejsFunction.
import { fileURLToPath } from 'node:url';
import { Duration, Stack } from 'aws-cdk-lib';
import { AttributeType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { Architecture, Runtime } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { NodejsFunction, type NodejsFunctionProps } from 'aws-cdk-lib/aws-lambda-nodejs';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { Chain, DefinitionBody, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { BundledFunction } from '../../../lib/constructs/index.js';
import { notifyOfUploads } from '../../../lib/constructs/upload-notification.js';
import { referenceApp } from '../../../lib/stacks/app.js';
import { SandboxStack } from '../../../lib/stacks/sandbox-stack.js';
import { StoreStack } from '../../../lib/stacks/store-stack.js';

const app = referenceApp();
const { provider } = app.node.children.find((child) => child instanceof SandboxStack) as SandboxStack;
const { store } = app.node.children.find((child) => child instanceof StoreStack) as StoreStack;
const entryOf = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

const own = new Stack(app, 'Bench');
new BundledFunction(own, 'Calls', { entry: entryOf('./calls.js'), environment: store.environment });
new BundledFunction(own, 'Empty', { entry: entryOf('./empty.js') });

const stock = new Stack(app, 'Stock');
// As `cdk init` sets it. Without it a bundle holds a second copy of half the SDK.
stock.node.setContext('@aws-cdk/aws-lambda-nodejs:sdkV3ExcludeSmithyPackages', true);
const table = new Table(stock, 'Records', { partitionKey: { name: 'id', type: AttributeType.STRING } });

/** Bundled by NodejsFunction's defaults, on the reference application's hardware, so that their prices compare. */
function stockFunction(id: string, file: string, props: NodejsFunctionProps = {}): NodejsFunction {
  return new NodejsFunction(stock, id, {
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    memorySize: 512,
    timeout: Duration.seconds(60),
    entry: entryOf(file),
    ...props,
    environment: { TABLE: table.tableName, ...props.environment },
  });
}

const stockStep = (id: string, step: string, props?: NodejsFunctionProps): NodejsFunction =>
  stockFunction(id, '../../trial/stock-step.js', {
    ...props,
    environment: { STEP: step, PROVIDER_URL: provider.functionUrl.url },
  });

const task = (step: string): LambdaInvoke =>
  new LambdaInvoke(stock, step, { lambdaFunction: stockStep(`${step}Step`, step), payloadResponseOnly: true });

const steps = Chain.start(task('invoice')).next(task('charge')).next(task('receipt'));
const workflow = new StateMachine(stock, 'Workflow', { definitionBody: DefinitionBody.fromChainable(steps) });

const [files, rows] = ['Files', 'Rows'].map(
  (id) => new Queue(stock, id, { visibilityTimeout: Duration.minutes(6) }),
) as [Queue, Queue];
notifyOfUploads(stock, new Bucket(stock, 'Uploads'), files);
stockFunction('Read', './stock-read.js', {
  memorySize: 1769,
  environment: { ONCEFLOW_ROWS_QUEUE_URL: rows.queueUrl },
}).addEventSource(new SqsEventSource(files, { batchSize: 1 }));
stockFunction('Start', './stock-start.js', { environment: { STATE_MACHINE: workflow.stateMachineArn } }).addEventSource(
  new SqsEventSource(rows, { maxConcurrency: 5, reportBatchItemFailures: true }),
);

new BundledFunction(stock, 'SdkAlone', {
  entry: entryOf('./sdk-alone.js'),
  environment: { TABLE: table.tableName, PROVIDER_URL: provider.functionUrl.url },
});
stockFunction('Calls', './stock-calls.js');
stockStep('Tuned', 'charge', {
  bundling: { bundleAwsSDK: true, minify: true, mainFields: ['module', 'main'] },
});
app.synth();
