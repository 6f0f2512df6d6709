// BiDAF's attention and its two-layer modelling BiLSTM.
local common = import 'common.libsonnet';

common.attention {
  model+: {
    local model = self,
    hidden_dim: 96,
    interactions: [{ type: 'fastqa_bidaf_attention', hidden_dim: model.hidden_dim, dropout: 0.15 }],
  },
  trainer+: { num_epochs: 5 },
}
