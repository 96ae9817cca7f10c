from importlib.resources import files

import jsonschema
import pytest
import yaml
from truth import ROOT


def test_the_kubernetes_job_fits_the_operators_schema():
    charts = files(pytest.importorskip("dask_kubernetes")) / "operator/deployment/helm"
    definition = yaml.safe_load((charts / "dask-kubernetes-operator/crds/daskjob.yaml").read_text())
    schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    job = yaml.safe_load((ROOT / "deploy" / "daskjob.yaml").read_text())
    validator = jsonschema.Draft4Validator(schema)
    validator.validate(job)
    job["spec"]["cluster"]["spec"]["worker"]["replicas"] = "many"
    assert not validator.is_valid(job)
