// Table 1: BiLSTM + wiq^b.
local common = import 'common.libsonnet';

common.ladder { model+: { wiq_binary: true } }
