# From the project's root:  conda env create -f environment.yml
name: immuno-dask
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - bokeh
  - dask
  - numba
  - scikit-learn
  - sympy
  - xarray
  - zarr>=3.1.6
  - pip
  - pip:
      - dask-glm>=0.4  # conda-forge's is broken
      - .[all]
