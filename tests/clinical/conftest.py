import pytest

from immuno_dask import synthetic_cohort


@pytest.fixture
def patients():
    columns = ["patient", "site", "age", "sex", "APACHE III", "organ failures", "D-dimer"]
    table = synthetic_cohort(400)
    return table[columns].assign(died=table["90-day death"])


@pytest.fixture
def csv(tmp_path):
    def save(table, name="patients.csv"):
        table.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save
