import json
from xml.etree import ElementTree

import pyarrow as pa

from pdfa_spark.core.html_tables import MAX_ROWS, as_html
from pdfa_spark.core.results import Result


def cells(html):
    return [cell.text for cell in ElementTree.fromstring(f"<div>{html}</div>").iter("td")]


def test_a_result_is_a_dict_that_shows_as_nested_tables():
    result = Result(bits=1.23456, next=[{"event": "<b>&", "probability": 0.5}])
    assert json.loads(json.dumps(result)) == result
    assert cells(result._repr_html_()) == ["1.235", None, "<b>&", "0.5"]


def test_a_long_arrow_table_shows_its_first_rows():
    html = as_html(pa.table({"case": range(1000)}))
    assert cells(html) == [str(case) for case in range(MAX_ROWS)]
    assert "of 1,000 rows" in html
