"""Following a fault by its code."""

import pytest

from app.doors.github_app.pull.faults import Fault, Sides, Text

OLD = "def a(x):\n    check(x)\n    return None\n"
NEW = "def a(x):\n    print(x)\n    return None\n\n\ndef b(y):\n    return None\n"


@pytest.mark.parametrize(
    ("side", "line", "later", "now"),
    [
        ("new", 3, NEW.replace("None", "x", 1), None),
        ("new", 7, NEW.replace("None", "x", 1), 7),
        ("new", 3, f"def c():\n    return None\n{NEW}", 5),
        ("new", 2, "# A.\r\n" + NEW.replace("\n    ", "\r\n\t"), 3),
        ("new", 2, "", None),
        ("old", 2, f"# A.\n{NEW}", 2),
        ("old", 2, OLD, None),
        ("new", 0, NEW, 0),
        ("new", 0, OLD, None),
    ],
)
def test_where_it_stands_after_an_edit(side, line, later, now):
    fault = Fault(id="1", path="a", title="A", severity="low", side=side, line=line, end_line=line)
    Sides(Text(OLD), Text(NEW)).pin(fault)
    stands = Sides(Text(OLD), Text(later)).follow(fault)
    assert (fault.line if stands else None) == now
