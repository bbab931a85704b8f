// What systemd and launchd each need in order to keep the share running.

import { join } from 'node:path';
import type { Context } from '../../support/context.ts';
import { userHome, xdgFolder } from '../../support/env.ts';
import { readIfExists } from '../../support/files.ts';
import { inHome } from '../../support/paths.ts';

export interface ServiceManager {
  name: 'systemd' | 'launchd';
  file: string;
  /** `variables` are lines that `variable` made. */
  render(command: readonly string[], variables: string[]): string;
  /** The line of the file that sets one variable. */
  variable(name: string, value: string): string;
  /** Succeeds if the manager runs for this user, and has it read the file again. */
  reach: Command;
  start: Command;
  stop: Command;
  /** Whether `stop` returns while the share is still ending, so that `start` is refused for a while. */
  stopsSlowly: boolean;
  /** Shows why the share did not start. */
  logs: Command;
}

export type Command = [program: string, ...args: string[]];

/** A file without this line is someone's own, and is never replaced or removed. */
export const MARK = 'Written by skillmount service install';

export function serviceManager(context: Context): ServiceManager {
  return process.platform === 'darwin' ? launchd(context) : systemd(context);
}

/** Whether a service is installed for this home. A user has one service, which may be another home's. */
export function hasService(context: Context): boolean {
  const { file, variable } = serviceManager(context);
  return readIfExists(file)?.includes(variable('SKILLMOUNT_HOME', context.home)) ?? false;
}

function systemd({ env }: Context): ServiceManager {
  const unit = 'skillmount.service';
  // Quotes take C escapes. Within them % still starts a specifier, and $ a variable in a command's arguments.
  const quoted = (word: string) => JSON.stringify(word).replaceAll('%', '%%');
  const word = (text: string, at: number) => quoted(at === 0 ? text : text.split('$').join('$$'));
  const variable = (name: string, value: string) => `Environment=${quoted(`${name}=${value}`)}`;
  return {
    name: 'systemd',
    variable,
    file: join(xdgFolder(env, 'CONFIG'), 'systemd/user', unit),
    render: (command, variables) => `# ${MARK}
[Unit]
Description=skillmount: pinned skills as a read-only WebDAV share

[Service]
ExecStart=${command.map(word).join(' ')}
${variables.join('\n')}
Restart=on-failure
RestartSec=3

[Install]
WantedBy=default.target
`,
    reach: ['systemctl', '--user', 'daemon-reload'],
    start: ['systemctl', '--user', 'enable', '--now', unit],
    stop: ['systemctl', '--user', 'disable', '--now', unit],
    stopsSlowly: false,
    logs: ['journalctl', '--user', '-u', unit],
  };
}

function launchd({ env, home }: Context): ServiceManager {
  const label = 'skillmount.serve';
  const domain = `gui/${process.getuid?.()}`;
  const file = join(userHome(env), 'Library/LaunchAgents', `${label}.plist`);
  const log = inHome(home, 'serveLog');
  const string = (text: string) => `<string>${text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</string>`;
  const variable = (name: string, value: string) => `<key>${name}</key>${string(value)}`;
  return {
    name: 'launchd',
    variable,
    file,
    render: (command, variables) => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ${MARK} -->
<plist version="1.0">
<dict>
  <key>Label</key>${string(label)}
  <key>ProgramArguments</key>
  <array>
    ${command.map(string).join('\n    ')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${variables.join('\n    ')}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardErrorPath</key>${string(log)}
</dict>
</plist>
`,
    reach: ['launchctl', 'print', domain],
    start: ['launchctl', 'bootstrap', domain, file],
    stop: ['launchctl', 'bootout', `${domain}/${label}`],
    stopsSlowly: true,
    logs: ['tail', log],
  };
}
