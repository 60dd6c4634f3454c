import { type Command, InvalidArgumentError, Option } from 'commander';

export const DEFAULT_ADDRESS = '127.0.0.1:50051';

export type Pair = readonly [key: string, value: string];

/** A token has no option of its own, because other users can read a command line. */
export function withClientOptions(command: Command): Command {
  return command
    .addOption(addressOption())
    .addOption(new Option('--tls', 'use TLS; --ca and --cert imply it').env('HOOKBUS_TLS'))
    .addOption(new Option('--ca <file>', "the authority that signed the agent's certificate").env('HOOKBUS_CA'))
    .addOption(new Option('--cert <file>', 'a client certificate').env('HOOKBUS_CERT'))
    .addOption(new Option('--key <file>', "that certificate's key").env('HOOKBUS_KEY'))
    .addOption(new Option('--token-file <file>', 'holds a bearer token; else HOOKBUS_TOKEN').env('HOOKBUS_TOKEN_FILE'));
}

function addressOption(): Option {
  return new Option('--address <host:port>', 'where the agent listens')
    .env('HOOKBUS_ADDRESS')
    .default(DEFAULT_ADDRESS)
    .argParser((address) => {
      const port = Number(/^(?:[\w.-]+|\[[\da-f:.]+\]):(\d+)$/i.exec(address)?.[1]);
      if (port >= 1 && port <= 65_535) return address;
      throw new InvalidArgumentError(`Write it as host:port, such as ${DEFAULT_ADDRESS}.`);
    });
}

export function sessionOption(): Option {
  return new Option('--session <id>', 'the conversation to go on with, or to start under this id').argParser((id) => {
    // To the service, an empty id means a new conversation.
    if (id === '') throw new InvalidArgumentError('Give an id, or leave the option out.');
    return id;
  });
}

export function attributeOption(): Option {
  return pairsOption('--attribute <key=value>', 'about the caller, for hooks and tools; may be repeated');
}

export function pairsOption(flags: string, description: string): Option {
  return new Option(flags, description).argParser<Pair[] | undefined>((text, earlier = []) => {
    const split = text.indexOf('=');
    if (split < 1) throw new InvalidArgumentError('Put "=" between the name and the value.');
    return [...earlier, [text.slice(0, split), text.slice(split + 1)]];
  });
}
