import type * as Arrow from 'apache-arrow';
import { requirePeer } from '../../peers';

export const arrow = requirePeer<typeof Arrow>('apache-arrow', 'arrow', () =>
  require('apache-arrow'),
);
