import shlex
import subprocess

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ds_jupyter import DsError
from ds_jupyter.commands import line, table

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)
VARIABLES = {"lr": 0.001, "name": "it's a $(trap)", "sizes": [1, "a b"], "config": {"depth": 3}, "cmd": "echo a b"}


def read(text, variables=VARIABLES):
    name, rest = table.split_name(text, "help")
    command = table.find(name)
    return table.parse(command, *line.split(command, rest, variables))


@pytest.mark.parametrize(
    ("typed", "goal"),
    [
        ('"Beat {lr} by $5?"', "Beat {lr} by $5?"),
        ("why isn't  it {better}?", "why isn't  it {better}?"),
        ('"He said "no" twice"', 'He said "no" twice'),
        (r'"Use \"adam\" on C:\data"', r'Use "adam" on C:\data'),
        ('"adam" or "sgd"', '"adam" or "sgd"'),
        ("'it's fine'", "it's fine"),
        ("“提高准确率？”", "提高准确率？"),
        ('"explain the --mode flag"', "explain the --mode flag"),
        ("try --lr 3 -- or not", "try --lr 3 -- or not"),
    ],
)
def test_a_goal_arrives_verbatim_with_options_on_either_side(typed, goal):
    assert read(f"start {typed}").text == goal
    both = read(f"start --id q-{{lr}} {typed} --mode autonomous --json")
    assert (both.text, both.id, both.mode, both.json) == (goal, "q-0.001", "autonomous", True)


@quick
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters='"\\\n'), min_size=1))
def test_any_quoted_text_arrives_verbatim(text):
    assume(text.strip())
    assert read(f'start "{text}" --mode copilot').text == text


@quick
@given(st.sampled_from(list(table.COMMANDS)), st.text(" -'\"{}[]$\\=.:aqlr1", max_size=25))
def test_any_line_is_read_or_refused_in_words(name, text):
    try:
        assert read(f"{name} {text}").json is False
    except DsError as error:
        assert str(error).strip()


def test_a_mistyped_option_after_a_quoted_goal_is_not_taken_for_the_goal():
    with pytest.raises(DsError, match="does not take '--mod'"):
        read('start "a goal" --mod autonomous')


@pytest.mark.parametrize(
    ("typed", "shell"),
    [
        ("python t.py --lr {lr} --seed $DS_SEED", "python t.py --lr 0.001 --seed $DS_SEED"),
        ('"python t.py {lr:.0e} > ${DS_OUTPUT}/x"', "python t.py 1e-03 > ${DS_OUTPUT}/x"),
        ("t {sizes} {config['depth']} {config[depth]}", "t 1 'a b' 3 3"),
        ("awk '{print $1}' {a,b}.txt {{lr}}", "awk '{print $1}' {a,b}.txt {lr}"),
        ("""python -c "print(f'{i}', {'a': {'b': 1}})" """, """python -c "print(f'{i}', {'a': {'b': 1}})\""""),
        ("{cmd}", "echo a b"),
    ],
)
def test_a_command_takes_kernel_variables_and_leaves_the_shell_its_own(typed, shell):
    assert read(f"run --wait -- {typed}").line == shell


@settings(quick, max_examples=40)
@given(st.text("'\"\\$`;&|!*(){} \na", max_size=12), st.sampled_from(["{v}", '"{v}"', "'{v}'"]))
def test_a_value_stays_text_in_any_kind_of_quotes(value, spelling):
    command = read(f"run -- printf %s {spelling}", {"v": value}).line
    assert subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout == value


def test_an_unknown_variable_is_named():
    with pytest.raises(DsError, match=r"\{lrr\} names no variable"):
        read("run -- python t.py {lrr}")


def test_options_keep_their_backslashes_and_an_experiments_name_is_filled_in():
    arguments = read(r'baseline --metric a:max --pattern "a=acc: (\d{1,3}\.\d+)" --pattern b=(\S+) -- x')
    assert arguments.pattern == [r"a=acc: (\d{1,3}\.\d+)", r"b=(\S+)"]
    assert read("-q other experiment lr-{lr} -- x").name == "lr-0.001"


@quick
@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")), min_size=2, max_size=4))
def test_several_arguments_on_the_command_line_are_an_argument_list(argv):
    assert shlex.split(table.parse(table.find("run"), [], argv).line) == argv
