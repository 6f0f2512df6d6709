// Table 1: FastQA* + intra-fusion.
local common = import 'common.libsonnet';

(import 'bilstm_wiq.jsonnet') { model: super.model + common.intra_fusion }
