# In a clone: conda env create --file environment.yml && conda activate nnpdf-tools
name: nnpdf-tools
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - lhapdf
  - mpich
  - mpi4py
  - pip
  - pip:
      - .
