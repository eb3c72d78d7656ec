from docs.generate_reference import current_pages
from docs.python_reference import PAGE, current_page


def test_the_reference_pages_are_current():
    for page, text in current_pages().items():
        assert page.read_text("utf-8") == text, "run docs/generate_reference.py"


def test_the_reference_of_the_python_interface_is_current():
    assert PAGE.read_text("utf-8") == current_page(), "run docs/python_reference.py"


def test_each_member_of_the_python_interface_is_described():
    assert [row for row in current_page().splitlines() if row.endswith("|  |")] == []
