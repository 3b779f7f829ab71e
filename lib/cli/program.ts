import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { hasName } from '../contract/errors.js';
import { declareCommands } from './declarations/index.js';
import { Output, printableLines, styled } from './output.js';
import { type GlobalOptions, Session } from './session.js';

const EXIT = { done: 0, unfinished: 1, usage: 2 };

const EPILOGUE = `
Exit status: 0 done, 1 refused or left unfinished, 2 wrong usage.
A command that changes records shows its plan and asks, unless given --yes.

Examples:
  onceflow demo
  onceflow status --env prod --profile payments
  onceflow redrive --step charge --dry-run
  onceflow redrive --help`;

function report(out: Output, thrown: unknown): number {
  if (thrown instanceof CommanderError) {
    if (thrown.exitCode === 0) return EXIT.done;
    const error = thrown.code === 'commander.help' ? 'Name a command.' : thrown.message.replace(/^error: /, '');
    out.json({ error, errorName: 'WrongUsage' });
    return EXIT.usage;
  }
  const { name = 'Error', message = String(thrown), stack = '' } = Object(thrown) as Partial<Error>;
  const isUsage = hasName(thrown, 'WrongUsage', 'Misconfigured', 'InputInvalid', 'KeyMissing');
  const speaksForItself = isUsage || hasName(thrown, 'Refused', 'NotConnected', 'Error');
  const error = name === 'AbortError' ? 'Interrupted.' : speaksForItself ? message : `${name}: ${message}`;
  // Only the tools that a command runs write errors of several lines. In stored text, a line end is escaped.
  for (const line of name === 'Error' ? error.split('\n') : [error]) out.aside.line(styled('red', line));
  if (process.env.ONCEFLOW_DEBUG) for (const line of stack.split('\n')) out.aside.line(line);
  out.json({ error, errorName: name });
  return isUsage ? EXIT.usage : EXIT.unfinished;
}

/** Runs one command, and returns its exit status. */
export async function run(args: string[]): Promise<number> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  // A reader that has left, as `head` does, must not end a change half way.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

  // Read ahead of the parser, whose own complaints must be JSON too.
  const out = new Output(args.slice(0, args.includes('--') ? args.indexOf('--') : undefined).includes('--json'));
  const program = new Command('onceflow')
    .description('See what happened to each key, and recover what failed.')
    .version(createRequire(import.meta.url)('onceflow/package.json').version)
    .option('--env <name>', 'the environment (default: $ONCEFLOW_ENV, else dev)')
    .option('--profile <name>', 'the AWS profile')
    .option('--region <name>', 'the AWS Region')
    .option('--local', 'use the running "onceflow local"')
    .option('--json', 'print one JSON document, and nothing else, on stdout')
    .option('-y, --yes', 'make a change without asking')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => (out.isJson ? out.json({ text }) : void process.stdout.write(text)),
      outputError: (text, write) => write(printableLines(text)),
    })
    .showHelpAfterError('(add --help for usage)')
    .addHelpText('after', EPILOGUE)
    .exitOverride();

  let done = true;
  declareCommands(program, async (handler, operands) => {
    done = await handler(new Session(program.opts<GlobalOptions>(), out), ...operands);
  });
  try {
    await program.parseAsync(args, { from: 'user' });
    return done ? EXIT.done : EXIT.unfinished;
  } catch (thrown) {
    return report(out, thrown);
  } finally {
    out.clearProgress();
  }
}
