import { type InstallServiceOptions, installUnit, type Service } from '../machine/service/service.ts';
import { prepareServer } from '../server/serve.ts';
import { withContext } from '../support/context.ts';

/** Has the share started at login, and starts it now. Refuses the options that `serve` would. */
export async function installService(options: InstallServiceOptions): Promise<Service & { url?: string }> {
  await withContext(options, (context) => prepareServer(context, options));
  return installUnit(options);
}
