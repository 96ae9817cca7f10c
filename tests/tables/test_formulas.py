import numpy as np
import pandas as pd
import pytest

from immuno_dask import InputError
from immuno_dask.tables.formulas import Formula

TABLE = pd.DataFrame({"IL-6": [10, 0, np.nan], "died": [1, 0, 0], "sex": ["M", "F", None]})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log10(`IL-6`) + max(died, 2) ** 2", [5, -np.inf, np.nan]),
        ("`IL-6` / died", [10, np.nan, np.nan]),
        ("died == 1 and `IL-6` > 5", [1, 0, 0]),
        ("died == 1 or `IL-6` > 5", [1, 0, np.nan]),
        ("not sex == 'm'", [0, 1, np.nan]),
    ],
)
def test_values_and_gaps(text, expected):
    np.testing.assert_array_equal(Formula(text).evaluate(TABLE).astype(float), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("died.__class__", "cannot use"),
        ("open('x')", "Unknown function"),
        ("died = 1", "compare with =="),
        ("sex + 1", "is text"),
        ("sex == 1", "number with text"),
        ("dead", "Did you mean 'died'"),
        ("-" * 990 + "died", "does not suit|Cannot read"),
        ("died+" * 300, "up to 1000 characters"),
    ],
    ids=range(8),
)
def test_mistakes(text, cause):
    with pytest.raises(InputError, match=cause):
        Formula(text).evaluate(TABLE)
