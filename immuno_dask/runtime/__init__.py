"""Where the work runs: tasks on the current Dask client, progress, and clusters."""
