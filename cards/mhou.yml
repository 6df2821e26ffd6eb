description: The DIS fit with missing higher orders, from the 7-point scale variations.
replicas: 100

dataset_inputs:
- {dataset: NMC_NC_NOTFIXED_EM-F2, variant: legacy_dw}
- {dataset: NMC_NC_NOTFIXED_P_EM-SIGMARED, variant: legacy}
- {dataset: SLAC_NC_NOTFIXED_P_EM-F2, variant: legacy_dw}
- {dataset: SLAC_NC_NOTFIXED_D_EM-F2, variant: legacy_dw}
- {dataset: BCDMS_NC_NOTFIXED_P_EM-F2, variant: legacy_dw}
- {dataset: BCDMS_NC_NOTFIXED_D_EM-F2, variant: legacy_dw}
- {dataset: CHORUS_CC_NOTFIXED_PB_NU-SIGMARED, variant: legacy_dw}
- {dataset: CHORUS_CC_NOTFIXED_PB_NB-SIGMARED, variant: legacy_dw}
- {dataset: NUTEV_CC_NOTFIXED_FE_NU-SIGMARED, variant: legacy_dw, cfac: [MAS]}
- {dataset: NUTEV_CC_NOTFIXED_FE_NB-SIGMARED, variant: legacy_dw, cfac: [MAS]}
- {dataset: HERA_NC_318GEV_EM-SIGMARED, variant: legacy}
- {dataset: HERA_NC_225GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_NC_251GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_NC_300GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_NC_318GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_CC_318GEV_EM-SIGMARED, variant: legacy}
- {dataset: HERA_CC_318GEV_EP-SIGMARED, variant: legacy}
- {dataset: HERA_NC_318GEV_EAVG_CHARM-SIGMARED, variant: legacy}
- {dataset: HERA_NC_318GEV_EAVG_BOTTOM-SIGMARED, variant: legacy}

datacuts:
  t0pdfset: auto
theory:
  theoryid: nnlo-dis
theorycovmatconfig:  # the six varied theories are built once, which needs the `theory` extra
  point_prescriptions: [7 point]
  pdf: auto

mcseed: 3141592653
trvlseed: 2718281828
nnseed: 1618033988

parameters:  # those of NNPDF4.0 (arXiv:2109.02653)
  nodes_per_layer: [25, 20, 8]
  activation_per_layer: [tanh, tanh, linear]
  optimizer: {optimizer_name: Nadam, learning_rate: 2.621e-3, clipnorm: 6.073e-6}
  epochs: 17000
  stopping_patience: 0.1
  threshold_chi2: 3.5
  positivity: {initial: 184.8}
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
  - {dataset: NNPDF_POS_2P24GEV_F2D, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_F2S, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_FLL, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_F2C, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_XUQ, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_XUB, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_XDQ, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_XDB, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_XSQ, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_XSB, maxlambda: 1e6}
  - {dataset: NNPDF_POS_2P24GEV_XGL, maxlambda: 1e6}
integrability:
  integdatasets:
  - {dataset: NNPDF_INTEG_3GEV_XT3, maxlambda: 1e2}
  - {dataset: NNPDF_INTEG_3GEV_XT8, maxlambda: 1e2}
added_filter_rules:
- {dataset: NNPDF_POS_2P24GEV_FLL, rule: x > 5e-7}
- {dataset: NNPDF_POS_2P24GEV_F2C, rule: x < 0.74}
- {process_type: POS_XPDF, rule: x > 0.1}
