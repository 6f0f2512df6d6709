// The coattention encoder, which section 7.3 compares FastQA with.
local common = import 'common.libsonnet';

common.attention {
  model+: {
    local model = self,
    hidden_dim: 96,
    interactions: [{ type: 'fastqa_coattention', hidden_dim: model.hidden_dim, dropout: 0.15 }],
  },
  trainer+: { num_epochs: 4 },
}
