description: A small fit with DIS and hadronic data, to try the commands on. Not for physics.
replicas: 4

dataset_inputs:
- {dataset: NMC_NC_NOTFIXED_EM-F2, variant: legacy_dw}
- {dataset: SLAC_NC_NOTFIXED_P_EM-F2, variant: legacy_dw}
- {dataset: SLAC_NC_NOTFIXED_D_EM-F2, variant: legacy_dw}
- {dataset: NUTEV_CC_NOTFIXED_FE_NU-SIGMARED, variant: legacy_dw, cfac: [MAS]}
- {dataset: HERA_NC_300GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_CC_318GEV_EM-SIGMARED, variant: legacy}
- {dataset: DYE906_Z0_120GEV_DW_PDXSECRATIO, variant: legacy, cfac: [ACC]}
- {dataset: ATLAS_TTBAR_7TEV_TOT_X-SEC, variant: legacy}

datacuts:
  t0pdfset: Toy_proton
theory:
  theoryid: 40008005

mcseed: 3141592653
trvlseed: 2718281828
nnseed: 1618033988

parameters:
  nodes_per_layer: [25, 20, 8]
  activation_per_layer: [tanh, tanh, linear]
  optimizer: {optimizer_name: Nadam, learning_rate: 2.621e-3, clipnorm: 6.073e-6}
  epochs: 3000
  stopping_patience: 0.2
  positivity: {initial: 100}
  integrability: {initial: 10}

fitting:
  fitbasis: EVOL
  basis:
  - {fl: sng, trainable: false, smallx: [1.09, 1.12], largex: [1.5, 3.1]}
  - {fl: g, trainable: false, smallx: [0.75, 1.10], largex: [2.8, 5.7]}
  - {fl: v, trainable: false, smallx: [0.48, 0.74], largex: [1.5, 3.5]}
  - {fl: v3, trainable: false, smallx: [0.11, 0.44], largex: [1.7, 3.5]}
  - {fl: v8, trainable: false, smallx: [0.55, 0.78], largex: [1.5, 3.4]}
  - {fl: t3, trainable: false, smallx: [-0.45, 0.93], largex: [1.7, 3.4]}
  - {fl: t8, trainable: false, smallx: [0.59, 0.87], largex: [1.5, 3.5]}
  - {fl: t15, trainable: false, smallx: [1.09, 1.14], largex: [1.5, 3.2]}

positivity:
  posdatasets:
  - {dataset: NNPDF_POS_2P24GEV_F2U, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_XGL, maxlambda: 1e6}
integrability:
  integdatasets:
  - {dataset: NNPDF_INTEG_3GEV_XT3, maxlambda: 1e2}
  - {dataset: NNPDF_INTEG_3GEV_XT8, maxlambda: 1e2}
added_filter_rules:
- {dataset: NNPDF_POS_2P24GEV_XGL, rule: x > 0.1}
