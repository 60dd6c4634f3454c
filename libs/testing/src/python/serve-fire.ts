// The program behind Python's `hookbus.testing`. It fires the events, and calls back into Python for each hook.
import { type EventName, HookError, type HookProvider, SetupError } from 'hookbus';
import { EVENTS_BY_NAME, toErrorInfo } from 'hookbus/internal/events';
import { type DescribedProvider, inPython, PythonLink, providerFrom } from 'hookbus/internal/loader/python';
import { fire } from '../fire/fire.js';
import { fireEverySplit, fireStream } from '../fire/fire-stream.js';

interface Request {
  readonly method: keyof typeof METHODS;
  readonly providers: readonly (DescribedProvider & { readonly key: number })[];
  readonly arguments: [subject: never, input: never, options: never];
}

const METHODS = {
  fire: (providers: HookProvider[], event: EventName, input: never, options: never) =>
    fire(providers, EVENTS_BY_NAME[event], input, options),
  fireStream,
  fireEverySplit,
};

const providersByKey: HookProvider[] = [];

const link = new PythonLink(process.stdin, process.stdout, {
  onFrame(_kind, number, request) {
    void answer(request as Request).then((result) => link.send('fired', number, result));
  },
});
process.stdin.on('close', () => process.exit());
// Ctrl-C is for the test runner, which may go on to a debugger.
process.on('SIGINT', () => {});

async function answer(request: Request): Promise<object> {
  try {
    const providers = request.providers.map(
      (described) => (providersByKey[described.key] ??= providerFrom(described, link.run.bind(link))),
    );
    const { failure, ...result } = await METHODS[request.method](providers, ...request.arguments);
    return { ...result, failure: failure && describe(failure) };
  } catch (error) {
    if (error instanceof HookError) return { failure: describe(error) };
    const { message } = toErrorInfo(error);
    return {
      error: message.includes('(in Python') ? message : inPython(message),
      isSetup: error instanceof SetupError,
    };
  }
}

function describe({ message, code, event, service, hook }: HookError): object {
  return { message, code, event, service, hook };
}
