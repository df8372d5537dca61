/**
 * Chooses the broker and the version of MQTT. Before version 5 a broker may confirm a message and drop it, so an older
 * one is used only on good evidence that the broker has no other.
 */
import { randomBytes } from 'node:crypto';
import type { IConnectPacket } from 'mqtt-packet';
import { errorCode, ExpectedError } from '../../core/base/errors.ts';
import type { Logger } from '../../core/component/context.ts';
import { tlsOptions } from '../../runtime/net/tls.ts';
import { firstToAnswer } from '../broker/dial.ts';
import type { Address } from '../broker/fields.ts';
import { HungUp, MqttConnection, VersionRefused, type Listen } from './connection.ts';
import type { Version } from './packets.ts';
import type { MqttSettings } from './settings.ts';
import { openTransport } from './transport.ts';

export interface Session {
  readonly clientId: string;
  readonly clean: boolean;
  /** Sent under MQTT 5 only. */
  readonly properties?: IConnectPacket['properties'];
}

/** `keepalive` takes the place of the setting. */
export type MqttDialer = (signal: AbortSignal, listen: Listen, keepalive?: number) => Promise<MqttConnection>;

type Open = (version: Version, listen: Listen) => Promise<MqttConnection>;

const VERSIONS: Readonly<Record<MqttSettings['protocol_version'], readonly Version[]>> = {
  auto: [5, 4, 3],
  '5': [5],
  '3.1.1': [4],
  '3.1': [3],
};

const VERSION_NAMES: Readonly<Record<Version, string>> = { 5: '5', 4: '3.1.1', 3: '3.1' };

const DEAF: Listen = () => ({ lost() {} });

export function mqttDialer(settings: MqttSettings, session: Session, log: Logger): MqttDialer {
  /** What each broker has spoken. It is never offered less. */
  const spoken = new Map<Address, Version>();

  return (signal, listen, keepalive = settings.keepalive) =>
    firstToAnswer(settings.urls, signal, async (address) => {
      const open: Open = async (version, listener) => {
        const connection = new MqttConnection(openTransport(address, tlsOptions(settings.tls)), version, listener);
        await connection.handshake(
          connectPacket({ ...settings, keepalive }, address, session, version),
          settings.connect_timeout,
          signal,
        );
        return connection;
      };
      const known = spoken.get(address);
      const versions = VERSIONS[settings.protocol_version].filter((version) => version >= (known ?? 0));
      const connection = await negotiate(versions, open, listen);
      const { version } = connection;
      if (version !== versions[0] && version !== known) {
        log.warn(
          `${address.host}:${address.port} does not take MQTT 5, so ${VERSION_NAMES[version]} is used, ` +
            'under which a broker may confirm a forbidden message and drop it',
        );
      }
      spoken.set(address, version);
      return connection;
    });
}

/**
 * A broker that lacks a version should say so, but some just hang up, as does a proxy whose broker is down. So a hang-up
 * counts only if it comes again once an older version has shown that the broker is up. A reset never counts.
 */
async function negotiate(
  versions: readonly Version[],
  open: Open,
  listen: Listen,
  isKnownUp: boolean = false,
): Promise<MqttConnection> {
  const failures: unknown[] = [];
  for (const version of versions) {
    const isProbe = !isKnownUp && failures.some((failure) => failure instanceof HungUp);
    try {
      const connection = await open(version, isProbe ? DEAF : listen);
      return isProbe ? negotiateAgain(connection, versions, open, listen) : connection;
    } catch (error) {
      if (errorCode(error) === 'ECONNRESET' && version !== versions.at(-1))
        throw new ExpectedError('the connection was reset; if the broker lacks MQTT 5, set protocol_version');
      if (!(error instanceof VersionRefused || error instanceof HungUp)) throw error;
      failures.push(error);
    }
  }
  throw failures[0];
}

async function negotiateAgain(
  probe: MqttConnection,
  versions: readonly Version[],
  open: Open,
  listen: Listen,
): Promise<MqttConnection> {
  await probe.close();
  const connection = await negotiate(versions, open, listen, true);
  // The probe may be what began the session.
  connection.isResumed &&= probe.isResumed;
  return connection;
}

function connectPacket(settings: MqttSettings, address: Address, session: Session, version: Version): IConnectPacket {
  const { will, keepalive } = settings;
  const { user, password } = address.user === '' ? settings : address;
  return {
    cmd: 'connect',
    protocolId: version === 3 ? 'MQIsdp' : 'MQTT',
    protocolVersion: version,
    clientId: session.clientId || `tiffin${randomBytes(8).toString('hex')}`,
    clean: session.clean,
    keepalive,
    ...(user !== '' && { username: user, ...(password !== '' && { password: Buffer.from(password) }) }),
    ...(will.enabled && { will: { topic: will.topic, payload: will.payload, qos: will.qos, retain: will.retained } }),
    ...(version === 5 && { properties: session.properties }),
  };
}
