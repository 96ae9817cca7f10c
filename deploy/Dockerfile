# From the project's root:  docker build -f deploy/Dockerfile -t immuno-dask:0.1.0 .
# For Apptainer:            apptainer build immuno-dask.sif docker-daemon://immuno-dask:0.1.0
FROM python:3.12-slim

WORKDIR /source
COPY pyproject.toml README.md ./
COPY immuno_dask immuno_dask
# Nothing lives in a home folder, since Apptainer runs as the caller, on a read-only image.
RUN pip install --no-cache-dir ".[all]" && useradd --uid 1000 --create-home researcher

USER 1000
WORKDIR /home/researcher
CMD ["immuno-dask", "--help"]
