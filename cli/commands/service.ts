import type { Command } from 'commander';
import type { InstallServiceOptions } from '../../machine/service/service.ts';
import { action, type Call, examples, selfCommand } from '../action.ts';

interface Flags extends Pick<InstallServiceOptions, 'listen' | 'tlsCert' | 'tlsKey'> {
  allowHost?: string[];
}

export function defineService(program: Command): void {
  const service = program
    .command('service')
    .description('Keep the share running, as a systemd user unit or a launchd agent')
    .addHelpText('after', examples('skillmount service install', 'skillmount service uninstall'));
  service
    .command('install')
    .description('Start the share now and at every login')
    .option('--listen <address>', 'host:port or a socket path (default: 127.0.0.1:4918)')
    .option('--tls-cert <file>', 'as for serve')
    .option('--tls-key <file>', 'as for serve')
    .option('--allow-host <name...>', 'as for serve')
    .addHelpText('after', examples('skillmount service install', 'skillmount service install --listen 127.0.0.1:4919'))
    .action(
      action({
        async run({ flags: { allowHost, ...flags }, options }: Call<Flags>) {
          const { installService } = await import('../../library/service.ts');
          return installService({ ...options, ...flags, allowHosts: allowHost, command: selfCommand() });
        },
        describe: ({ file, url }) => [`Installed ${file}`, ...(url ? [`The share is running at ${url}`] : [])],
      }),
    );
  service
    .command('uninstall')
    .description('Stop the share and remove the service')
    .addHelpText('after', examples('skillmount service uninstall'))
    .action(
      action({
        async run({ options }) {
          const { uninstallService } = await import('../../machine/service/service.ts');
          return uninstallService(options);
        },
        describe: ({ file, removed }) => [removed ? `Removed ${file}` : 'No service is installed'],
      }),
    );
}
