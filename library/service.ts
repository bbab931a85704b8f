import { type InstallServiceOptions, installUnit, type Service } from '../machine/service/service.ts';
import { prepareServer } from '../server/serve.ts';
import type { Context } from '../support/context.ts';
import { checkShareOptions } from './serve.ts';

export async function installService(
  context: Context,
  options: InstallServiceOptions,
): Promise<Service & { url?: string }> {
  checkShareOptions(context, options);
  await prepareServer(context, options);
  return installUnit(context, options);
}
