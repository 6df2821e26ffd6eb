# The card of this run, as nnpdf read it.
description: A run of format version 2.
replicas: 2
dataset_inputs:
- dataset: SLAC_NC_NOTFIXED_P_EM-F2
  variant: [legacy_dw]
datacuts: {t0pdfset: auto}
added_filter_rules:
- dataset: [NNPDF_POS_2P24GEV_XGL]
  rule: x > 0.1
theory: {theoryid: nnlo-dis}
mcseed: 3141592653
trvlseed: 2718281828
nnseed: 1618033988
parameters:
  nodes_per_layer: [5, 8]
  activation_per_layer: [tanh, linear]
  optimizer: {optimizer_name: Nadam, learning_rate: 0.002621, clipnorm: 6.073e-06}
  epochs: 500
  stopping_patience: 0.2
  positivity: {initial: 100.0}
  integrability: {initial: 10.0}
fitting:
  fitbasis: EVOL
  basis:
  - fl: sng
    smallx: [1.09, 1.12]
    largex: [1.5, 3.1]
    trainable: false
  - fl: g
    smallx: [0.75, 1.1]
    largex: [2.8, 5.7]
    trainable: false
  - fl: v
    smallx: [0.48, 0.74]
    largex: [1.5, 3.5]
    trainable: false
  - fl: v3
    smallx: [0.11, 0.44]
    largex: [1.7, 3.5]
    trainable: false
  - fl: v8
    smallx: [0.55, 0.78]
    largex: [1.5, 3.4]
    trainable: false
  - fl: t3
    smallx: [-0.45, 0.93]
    largex: [1.7, 3.4]
    trainable: false
  - fl: t8
    smallx: [0.59, 0.87]
    largex: [1.5, 3.5]
    trainable: false
  - fl: t15
    smallx: [1.09, 1.14]
    largex: [1.5, 3.2]
    trainable: false
positivity:
  posdatasets:
  - {dataset: NNPDF_POS_2P24GEV_F2U, maxlambda: 1000000.0}
  - {dataset: NNPDF_POS_2P24GEV_XGL, maxlambda: 1000000.0}
integrability:
  integdatasets:
  - {dataset: NNPDF_INTEG_3GEV_XT3, maxlambda: 100.0}
  - {dataset: NNPDF_INTEG_3GEV_XT8, maxlambda: 100.0}
