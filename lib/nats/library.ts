import type * as JetStream from '@nats-io/jetstream';
import { requirePeer } from '../peers';

export const jetStream = requirePeer<typeof JetStream>('@nats-io/jetstream', 'nats', () =>
  require('@nats-io/jetstream'),
);
