import { installService, uninstallService } from '../../library/index.ts';
import type { Command } from '../command.ts';
import { withShareFlags } from './serve.ts';

export function defineService(program: Command): void {
  const service = program
    .command('service')
    .description('Keep the share running, as a systemd user unit or a launchd agent')
    .examples('skillmount service install', 'skillmount service uninstall');
  withShareFlags(service.command('install'))
    .description('Start the share now and at every login')
    .option('--listen <address>', 'host:port or a socket path (default: 127.0.0.1:4918)')
    .examples('skillmount service install', 'skillmount service install --listen 127.0.0.1:4919')
    .runs({
      run: installService,
      describe: ({ file, url }) => [`Installed ${file}`, ...(url ? [`The share is running at ${url}`] : [])],
    });
  service
    .command('uninstall')
    .description('Stop the share and remove the service')
    .examples('skillmount service uninstall')
    .runs({
      run: uninstallService,
      describe: ({ file, removed }) => [removed ? `Removed ${file}` : 'No service is installed'],
    });
}
