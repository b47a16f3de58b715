import random

import pytest

from ds_jupyter.experiments import numerals, whole_numbers

MEANS = {"bins": [371.0], "shift_year": [1898.0], "latency_ms": [42.0], "n_errors": [7.0]}


@pytest.mark.parametrize(
    "text",
    [
        "a 95% bootstrap interval",
        "the 90% percentile bootstrap confidence interval",
        "95 % CI",
        "a 94% highest density interval",
        "its interval (95%) is wide",
        "at the 5% level",
        "with alpha = 0.05",
        "the 2.5th and 97.5th percentiles",
    ],
)
def test_the_level_of_an_interval_or_a_test_is_no_result(text):
    assert list(numerals.find(text)) == []


@pytest.mark.parametrize("text", ["95% accuracy with an interval", "95% of the intervals", "93% bootstrap interval"])
def test_a_percentage_near_the_word_interval_is_still_one(text):
    assert [found.text for found in numerals.find(text)] == [text[:3]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It needs 365 bins.", ["365"]),
        ("The level changed in 1899.", ["1899"]),
        ("There was a shift in 1920.", ["1920"]),
        ("Latency fell from 80 to 45.", ["80", "45"]),
        ("It takes 45 ms, and makes 9 errors.", ["45", "9"]),
        ("It has 100 years, from 1871 to 1970, and a dam was built in 1902.", []),
        ("We ran 5 seeds on 2,000 rows, with ResNet-50, on 2026-01-05.", []),
        ("延迟从80降至45毫秒，bins为365，均值约为 12。", ["45", "365", "12"]),
        ("我们在2000行上运行了5个种子，从1871年到1970年，共达到30次。", []),
    ],
)
def test_a_whole_number_counts_where_it_is_given_as_a_result(text, expected):
    assert [found[0] for found in whole_numbers.results(text, MEANS)] == expected


def test_a_cell_is_a_result_by_its_heading():
    assert [len(list(whole_numbers.results("12", MEANS, label))) for label in ("Bins", "Folds")] == [1, 0]


def test_whole_numbers_are_read_whole_and_are_no_part_of_another_number():
    draw = random.Random(0)
    for _ in range(300):
        value = draw.randrange(10 ** draw.randrange(1, 12))
        for written in (str(value), f"{value:,}"):
            (found,) = whole_numbers.results(f"It needs {written} bins.", MEANS)
            assert whole_numbers.value_of(found[0])[0] == value
            assert list(whole_numbers.stated(f"It is {written}.{draw.randrange(99)} or v{value}.")) == []
