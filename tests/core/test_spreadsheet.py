import csv

import pytest

from spanmill.core.output import write_csv


def written(tmp_path, header, row):
    write_csv(tmp_path / "out.csv", header, [row])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "  =1+1", "＝1+1", "\tx", "-1+1"])
def test_a_formula_stays_text_in_cells_and_headers(tmp_path, text):
    assert written(tmp_path, [text], [text]) == [["'" + text]] * 2


def test_a_formula_stays_text_where_excel_splits_at_semicolons(tmp_path):
    assert written(tmp_path, ["a"], ["x;=1+1"])[1] == ["x;'=1+1"]


def test_numbers_and_ordinary_text_are_unchanged(tmp_path):
    row = [-0.25, "-0.25", None, '他说,"好"\n第二行', "a=b"]
    assert written(tmp_path, "abcde", row)[1] == ["-0.25", "-0.25", "", '他说,"好"\n第二行', "a=b"]
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
