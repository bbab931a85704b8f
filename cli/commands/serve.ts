import { Option } from 'commander';
import { type RunningShare, serve } from '../../library/index.ts';
import type { Command } from '../command.ts';
import { printResult, table } from '../output.ts';

export function defineServe(program: Command): void {
  withShareFlags(program.command('serve'))
    .description('Serve the cache as a read-only WebDAV share')
    .option('--listen <address>', 'host:port or a socket path; port 0 picks a free one (default: 127.0.0.1:4918)')
    .option('--no-auth', 'ask for no token; only on loopback or a socket')
    .addOption(
      new Option('--log-level <level>', 'what to log on stderr; debug adds every request')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    )
    .examples(
      'skillmount serve',
      'skillmount serve --listen 0.0.0.0:4918            for containers and other machines',
      'skillmount serve --listen /tmp/skills/share.sock  to bind into a container',
      'skillmount serve --pull github.com/acme           one share for a team',
      'skillmount serve --listen 0.0.0.0:8443 --tls-cert cert.pem --tls-key key.pem',
    )
    .runs({
      async run({ json, ...options }) {
        await tuneV8();
        const share = await serve({ ...options, log: process.stderr });
        const { url, catalogue, auth } = share;
        printResult({ url, catalogue, auth, pid: process.pid }, json, () => describe(share));
        await share.closed;
      },
    });
}

/** The flags that `service install` passes on to `serve`. */
export function withShareFlags(command: Command): Command {
  return command
    .option('--tls-cert <file>', 'speak HTTPS with this PEM certificate')
    .option('--tls-key <file>', "the certificate's key")
    .option('--allow-host <name...>', 'more host names to answer to')
    .option('--public-url <url>', 'the address at which a proxy offers the share, with its path')
    .option('--pull <prefix...>', 'on a miss, fetch from sources under these, such as github.com/acme')
    .option('--from <url>', 'on a miss, copy from this share or oci:// registry')
    .option('--max-size <size>', 'remove the least recently used when the cache is larger, such as 5G');
}

async function tuneV8(): Promise<void> {
  const { setFlagsFromString } = await import('node:v8');
  // Under load V8 lets garbage grow to several times what is live. This process stays, so it collects sooner.
  setFlagsFromString('--heap-growing-percent=20 --semi-space-growth-factor=1');
  // Node 20 optimises a function after a few hundred calls, which takes longer than a small set's requests do. Later
  // releases wait for thousands of calls, and have no such flag.
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=400000');
}

/** The token itself is never printed, because a service manager keeps this output. */
function describe({ url, catalogue, auth, everyInterface }: RunningShare): string[] {
  const rows = [['Share', url]];
  if (everyInterface) rows.push(['Listening', 'on every interface, so other machines can connect']);
  if (catalogue) rows.push(['Catalogue', catalogue]);
  if (auth) rows.push(['Sign in', 'with any user name, and as the password what this prints: skillmount token']);
  return table(rows);
}
