"""A model compiled to SIMD kernels. Arrays in, arrays out; nothing here knows of Dask."""
