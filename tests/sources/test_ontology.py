import pytest

from topicstorm import UsageError
from topicstorm.sources.ontology import parse_ontology

EXPECTED = {"floods": ["flash flood", "#yycflood"], "no": ["2020"]}


@pytest.mark.parametrize(
    "text",
    [
        '{"floods": {"water": ["flash flood", "#yycflood"]},\t"no": [2020]}',
        "floods: [flash flood, #yycflood]\nno: [2020]",
        "# My classes\nfloods: flash flood, #yycflood # the city's\nno: 2020",
        "floods:\r\n  water:\r\n    - flash  flood\r\n    - #yycflood\r\nno:\r\n  - 2020\r\n",
    ],
)
def test_as_people_type_it(text):
    assert parse_ontology(text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("floods: [rain\nsport: [goal]", "ontology:2 is not valid"),
        ("floods: [rain]\nfloods: [river]", "twice"),
        ("floods:\nsport: [goal]", "no seeds"),
        ("- rain", "class"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        parse_ontology(text)


def test_aliases_cannot_multiply_without_limit():
    levels = [f"c{n}: &c{n} [{', '.join([f'*c{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(UsageError, match="20,000"):
        parse_ontology("\n".join(["c0: &c0 [rain]", *levels]))
