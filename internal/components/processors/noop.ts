import { define } from '../../component/define.ts';
import { noSettings } from '../../component/fields.ts';

export default define({
  kind: 'processor',
  name: 'noop',
  summary: 'Passes messages on unchanged.',
  stateless: true,
  config: noSettings,
  create: () => ({ process: (batch) => [batch] }),
});
