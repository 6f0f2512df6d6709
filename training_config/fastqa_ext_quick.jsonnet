// FastQAExt under the quick recipe.
local common = import 'common.libsonnet';

common.quick {
  model: super.model + common.intra_fusion + common.inter_fusion + { dropout: 0.35 },
  trainer+: { num_epochs: 10 },
}
