import { type Context, type Options, withContext } from '../support/context.ts';

export type Implementation<O, R> = (context: Context, options: O) => R | Promise<R>;

/** The options can be left out where none is required. */
export type Operation<O, R> = (
  ...options: Options extends O ? [options?: O & Options] : [options: O & Options]
) => Promise<R>;

/** A function of the library. Its code is loaded at the first call, so that a command loads only what it uses. */
export function operation<O = Options, R = void>(load: () => Promise<Implementation<O, R>>): Operation<O, R> {
  return (...[options = {}]) => withContext(options, async (context) => (await load())(context, options as O));
}
