import { SetupError } from 'hookbus';
import { type Bus, connectBus, connectOperator, type Operator } from 'hookbus/bus';
import { messageOf } from 'hookbus/internal/lifecycle';
import { connectOptionsFrom, type NatsFlags } from './options/nats.js';

/** Connects, does one thing and disconnects. `what` completes "Can't …". */
export async function withOperator<T>(
  flags: NatsFlags,
  what: string,
  act: (operator: Operator) => Promise<T>,
): Promise<T> {
  const operator = await connectOperator(await connectOptionsFrom(flags));
  try {
    return await act(operator);
  } catch (cause) {
    if (cause instanceof SetupError) throw cause;
    throw new SetupError(`Can't ${what}: ${messageOf(cause)}. Check NATS and this user's permissions.`, { cause });
  } finally {
    await operator.close();
  }
}

/** Connects as an agent does, which is the way to the stored conversations. */
export async function withBus<T>(flags: NatsFlags, act: (bus: Bus) => Promise<T>): Promise<T> {
  const bus = await connectBus(await connectOptionsFrom(flags));
  try {
    return await act(bus);
  } finally {
    await bus.close();
  }
}
