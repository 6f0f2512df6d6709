// Table 1: BiLSTM + both features (FastQA*).
local common = import 'common.libsonnet';

common.ladder { model+: { wiq_binary: true, wiq_weighted: true } }
