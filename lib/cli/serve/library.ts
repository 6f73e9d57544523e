import type * as Transport from '@nats-io/transport-node';
import { requirePeer } from '../../peers';

export function loadTransport(): typeof Transport {
  return requirePeer<typeof Transport>('@nats-io/transport-node', 'nats', () =>
    require('@nats-io/transport-node'),
  );
}
