# For conda, mamba and Binder. Create it from the top of the checkout. No CUDA.
name: gradbook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - jupyterlab
  - pip
  - pip:
      - --editable .[book,grading,mpi,numba]
