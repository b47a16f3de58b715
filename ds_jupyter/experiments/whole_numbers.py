"""Telling the whole numbers of a text that are stated as results from counts, dates and settings. Pure."""

import re
from collections.abc import Iterator, Mapping, Sequence

# Chinese sets no space between a word and a number.
_HAN = r"[\u4e00-\u9fff]"
_SPELT = r"[^\W\u4e00-\u9fff]"
_WHOLE = re.compile(
    rf"(?<![.,:/#@])(?<!{_SPELT})(?<!{_SPELT}-)"
    r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,4}|[0-9]{1,15})"
    r"(?![0-9]|[.,:/][0-9]|-[^\W\d]|-[0-9]{2}-)"
    rf"(?=\W|$|{_HAN}|(?:[mµun]?s|[kKMG]i?B)(?!{_SPELT}))"
)
_ROUGHLY = r"(?:(?:about|around|roughly|nearly|almost|only|just|some|exactly|now) |[~≈约] ?)*[-+−]?$"
_OUTCOME = re.compile(
    r"(?:\b(?:went|goes|fell|falls|rose|rises|dropped|drops|grew|shrank|improved|improves|climbed) (?:from|to|by)"
    r"|\b(?:reached|reaches|scored|averaged|estimated? (?:at|of|is|to be))"
    r"|\b(?:mean|median|average|difference|gain|interval|CI) (?:of|is|was|from)|±"
    r"|(?:[降升增]|提高|减少|增加)[至到了]|达到|(?:估计|均值|平均|中位数|差值|区间)约?[为是]) ?" + _ROUGHLY,
    re.IGNORECASE,
)
_LINKED = re.compile(
    r"(?<=[\w)*`])(?:\s(?:of|is|was|are|were|at|in|to|by)\s|\s?[=:：为是]\s?)" + _ROUGHLY, re.IGNORECASE
)
_CONTINUED = re.compile(r" ?(?:\w{1,3} )?(?:to|against|versus|vs\.?|–) ?[-+−]?")
_GENERAL = {
    "low",
    "high",
    "test",
    "train",
    "val",
    "valid",
    "eval",
    "num",
    "the",
    "per",
    "and",
    "for",
    "max",
    "min",
    "best",
    "final",
}
_COUNTS = {"n", "num", "count", "number"}
_MEASURE_WORDS = "个次行条列项轮种折组张篇年月日"
_UNITS = [
    (
        {"latency", "time", "runtime", "duration", "seconds", "sec", "ms", "us", "ns"},
        {"ns", "us", "µs", "ms", "s", "seconds", "milliseconds"},
    ),
    ({"memory", "mem", "rss", "bytes", "kb", "mb", "gb"}, {"bytes", "kb", "mb", "gb", "kib", "mib", "gib"}),
]
# A number this close to a large result, and not equal to it, is more likely that result miscopied than another thing.
_NEAR, _LARGE = 0.01, 100
# A text about a year names others, so less is near.
_FIRST_YEAR, _LAST_YEAR, _NEAR_YEARS = 1500, 2100, 1


def value_of(digits: str) -> tuple[float, float]:
    """The number, and one unit of its last digit that counts: 1900 may have been rounded from 1898."""
    digits = digits.replace(",", "")
    zeros = len(digits) - len(digits.rstrip("0"))
    return float(digits), 10.0 ** max(min(zeros, len(digits) - 2), 0)


def stated(text: str) -> Iterator[re.Match[str]]:
    return _WHOLE.finditer(text)


def results(text: str, means: Mapping[str, Sequence[float]], label: str = "") -> Iterator[re.Match[str]]:
    """`means` has what was measured under each name. `label` is the heading of a table's cell."""
    if not means:
        return
    names = [_words(name) for name in means]
    topics = {word.removesuffix("s") for name in names for word in name if len(word) > 2} - _GENERAL
    units, last = {unit for name in names for unit in _units(name)}, None
    large = [abs(mean) for values in means.values() for mean in values if abs(mean) >= _LARGE]

    def is_topic(words: Sequence[str]) -> bool:
        return any(word.removesuffix("s") in topics for word in words)

    for found in stated(text):
        before = text[max(found.start() - 80, 0) : found.start()]
        following = re.match(rf" ?({_HAN}|(?:(?!\d){_SPELT})+)", text[found.end() : found.end() + 40])
        noun = following[1].lower() if following else ""
        link, value = _LINKED.search(before), value_of(found[0])[0]
        is_worded = bool(
            _OUTCOME.search(before)
            or (link and is_topic(_words(before[: link.start()])[-1:]))
            or (last and _CONTINUED.fullmatch(text, last.end(), found.start()))
            or (text.strip(" +-−") == found[0] and is_topic(_words(label)))
            or any(_is_near(value, mean) for mean in large)
        )
        if noun in units or (is_worded and not _is_counted(noun)):
            last = found
            yield found


def _is_near(value: float, mean: float) -> bool:
    return abs(value - mean) <= (_NEAR_YEARS if _FIRST_YEAR <= mean <= _LAST_YEAR else _NEAR * mean)


def _words(text: str) -> list[str]:
    return re.findall(rf"{_HAN}+|(?:(?![\d_]){_SPELT})+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _is_plural(word: str) -> bool:
    return len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is"))


def _is_counted(noun: str) -> bool:
    return _is_plural(noun) or noun in ("seed", "run", "trial", "experiment", "idea", *_MEASURE_WORDS)


def _units(name: Sequence[str]) -> set[str]:
    """What a metric counts or is measured in, as far as its name says."""
    found = {word for word in name if _is_plural(word)}
    if _COUNTS & set(name):
        found |= {f"{word}s" for word in name if word not in _COUNTS}
    return found.union(*(units for signs, units in _UNITS if signs & set(name)))
