// Table 1: FastQA* + intra-fusion + inter-fusion (FastQAExt*).
local common = import 'common.libsonnet';

(import 'intra_fusion.jsonnet') { model: super.model + common.inter_fusion }
