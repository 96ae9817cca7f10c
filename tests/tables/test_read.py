"""Files as people save them give the same table as a clean one."""

import numpy as np
import pandas as pd
import pytest

from immuno_dask import InputError, read_table

CLEAN = """\
age,sex,IL-6 µg,died
71,Male,2.5,1
45,Female,,0
80,Male,1250.75,1
62,Female,0.4,0
55,Male,3,0
"""
EXPECTED = pd.DataFrame(
    {
        "age": [71, 45, 80, 62, 55],
        "sex": ["Male", "Female", "Male", "Female", "Male"],
        "IL-6 µg": [2.5, np.nan, 1250.75, 0.4, 3],
        "died": [1, 0, 1, 0, 0],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands": CLEAN.replace("1250.75", '"1,250.75"'),
    "European thousands": EUROPEAN.replace("1250", "1.250"),
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "title": "Sepsis cohort, 2024\nExported:,1 May\n\n" + CLEAN,
    "padded title": "Sepsis cohort;;;\n;;;\n" + EUROPEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "footnotes": CLEAN + "Total,,,2\n\nSource: the ward's records\n",
    "units": CLEAN.replace("died\n", "died\nyears,,pg/mL,\n"),
    "no units": CLEAN.replace("died\n", "died\n-,,-,-\n"),
    "full-width digits": CLEAN.replace("1250.75", "１２５０．７５").replace("45", "４５"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "header again": CLEAN.replace("80,", "age,sex,IL-6 µg,died\n80,"),
    "spaces": CLEAN.replace(",", " , ").replace("Female", '"Female"'),
    "case": CLEAN.replace("55,Male", "55,male"),
    **{
        f"gap {gap}": CLEAN.replace(",,", f",{gap},")
        for gap in ["?", ".", "NA", "n/a", "-", "#N/A"]
    },
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", name="table.csv", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving(read, way):
    pd.testing.assert_frame_equal(read(SAVED[way]), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    pd.testing.assert_frame_equal(read(CLEAN, encoding), EXPECTED)


@pytest.mark.parametrize(
    "text", ["1,30,?\n2,50,4.5\n", "M,30,1\nF,50,0\n", "a,x\nb,y\na,y\nb,x\na,y\n"]
)
def test_a_first_row_of_data_is_no_header(read, text):
    table = read(text)
    assert (len(table), table.columns[0]) == (text.count("\n"), "column_1")


@pytest.mark.parametrize("text", ["id,0,24\n1,2,3\n", "sex,died\nM,yes\nF,no\n", "age\n1\n2\n"])
def test_unusual_headers(read, text):
    assert ",".join(read(text)) == text.splitlines()[0]


@pytest.mark.parametrize("text", ["1.5,2.5\n3.5,4.5\n", "a;b\n1,234;2.5\n2,500;3.5\n"])
def test_full_width_numerals_settle_the_header_and_the_decimal_mark(read, text):
    wide = text.translate(str.maketrans("012345.", "０１２３４５．"))
    pd.testing.assert_frame_equal(read(wide), read(text))


def test_bounds_stay_numbers_on_the_right_side(read):
    table = read("age,crp\n>89,<0.05\n89,0.05\n≥90,1\n")
    assert table.age.tolist() == pytest.approx([89, 89, 90])
    assert (table.age > 89).tolist() == [True, False, True]
    assert (table.crp < 0.05).tolist() == [True, False, False]
    assert len(table.attrs["notes"]) == 2


def test_what_looks_alike_but_is_not(read):
    table = read("id,gene,test,gcs,flag\n007,AA,-,5T,TRUE\n008,Aa,+,15,false\n009,aa,none,3,\n")
    assert table.to_dict("list") == {
        "id": ["007", "008", "009"],
        "gene": ["AA", "Aa", "aa"],
        "test": ["-", "+", "none"],
        "gcs": ["5T", "15", "3"],
        "flag": [True, False, None],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("0.4", "clotted"), "Column 'IL-6 µg', row 5: 'clotted' is not a number"),
        (CLEAN.replace("45", "5 months"), "Column 'age', row 3: '5 months' differs in its unit"),
        ("a;b\n1;1,234\n2;7\n", "Column 'b', row 2: '1,234' could hold a decimal mark"),
        ("a;b\n1;1.234\n2;7\n", "Column 'b', row 2: '1.234' could hold a decimal mark"),
        (CLEAN.replace("2.5", "2,5"), "Row 2 has 5 cells"),
        (CLEAN.replace("45,", '45,"'), "Row 3 has a stray or unclosed quote"),
        (CLEAN.replace("sex", "age"), "Two columns are named 'age'"),
        ("age,sex\n", "no rows"),
        ("\n", "empty"),
        ("PK\x03\x04\0\0\0", "not UTF-8"),
    ],
)
def test_doubt_gets_a_message(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_options_settle_doubt(read):
    assert read("a;b\n1;1,234\n", decimal=",").b[0] == 1.234
    assert read("a;b\n1;1,234\n", decimal=".").b[0] == 1234
    faulty = CLEAN.replace("45", "unsure")
    assert "age" not in read(faulty, exclude=["Age"])
    assert read(faulty, categorical=["age"]).age[0] == "71"


def test_workbook_with_a_title_and_a_second_sheet(tmp_path):
    path = tmp_path / "table.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["a", "b"]}).to_excel(book, sheet_name="Notes", index=False)
        EXPECTED.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Sepsis cohort"
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)
    assert list(read_table(path, sheet="Notes")) == ["about"]


@pytest.mark.parametrize("kind", ["parquet", "sav", "dta", "xpt"])
def test_binary_formats(tmp_path, kind):
    table, path = EXPECTED.rename(columns={"IL-6 µg": "il6"}), tmp_path / f"table.{kind}"
    if kind == "parquet":
        table.to_parquet(path)
    else:
        write = getattr(pytest.importorskip("pyreadstat"), f"write_{kind.replace('xpt', 'xport')}")
        write(table, path)
    pd.testing.assert_frame_equal(read_table(path), table, check_dtype=False)


def test_arff(read):
    text = "@relation r\n@attribute age numeric\n@attribute sex {M,F}\n@data\n71,M\n?,?\n"
    expected = pd.DataFrame({"age": [71, np.nan], "sex": ["M", None]})
    pd.testing.assert_frame_equal(read(text, name="table.arff"), expected)


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "sav", "sas7bdat", "arff"])
def test_a_damaged_file_is_refused(read, kind):
    with pytest.raises(InputError, match=f"table.{kind}"):
        read(CLEAN, name=f"table.{kind}")


def test_a_cell_merged_down_fills_its_rows(tmp_path):
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame({"id": ["a", None, "b"], "day": [1, 2, 1]}).to_excel(book, index=False)
        book.sheets["Sheet1"].merge_cells("A2:A3")
    assert read_table(tmp_path / "table.xlsx").id.tolist() == ["a", "a", "b"]
