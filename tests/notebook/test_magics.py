import json

from ds_jupyter import Quest

TEXTS = (
    "Fit {lr} and {{both}} with f(x) = {x: 1}",
    """Say "hello" and it's done""",
    "Spend $5 of $HOME, or $lr",
    "Does dropout help?",
    "Really??",
    "在数字数据集上超过逻辑回归？",
    "Keep 50% of C:\\new # and this too!",
    "An unclosed ( and an unclosed '",
)


def test_loading_imports_no_model_sdk_and_neither_does_a_command(kernel):
    heavy = "import sys; print(sorted({'pydantic_ai', 'openai', 'anthropic', 'google.genai'} & set(sys.modules)))"
    assert kernel.run(heavy).text == "[]\n"
    assert kernel.run("print('pydantic' in sys.modules)").text == "False\n"
    kernel.run("%ds start Something")
    assert kernel.run(heavy).text == "[]\n"


def test_goals_and_messages_arrive_verbatim(kernel):
    kernel.run("lr = 0.1")
    for text in TEXTS:
        kernel.run(f"%ds start {text}")
        assert Quest.open().info().goal == text
        kernel.run(f"if True:\n    %ds say {text}\nafter = 1")
        assert Quest.open().thread()[-1].text == text
    kernel.run('%ds start "Is {lr} worth $5?" --id quoted')
    assert Quest.open("quoted").info().goal == "Is {lr} worth $5?"
    kernel.run("%%ds\n" + "\n".join(TEXTS))
    assert Quest.open().thread()[-1].text == "\n".join(TEXTS)


def test_a_command_takes_kernel_variables_and_leaves_dollars_to_the_shell(kernel):
    kernel.run("lr, DS_SEED, name = 0.25, 'from the kernel', 'a b; echo c'")
    kernel.run("%ds baseline --wait --seeds 1 --metric m:max --pattern 'm=lr (\\S+)' -- echo lr {lr} seed $DS_SEED")
    quest = Quest.open()
    [receipt] = quest.result("baseline-v1").result().receipts
    assert quest.jobs()[0].logs()[0]["line"] == f"lr 0.25 seed {receipt.run.seed}"

    kernel.run("def launch(local):\n    %ds run --wait -- echo {local} {name}\nlaunch(7)")
    assert [line["line"] for line in quest.jobs()[-1].logs()] == ["7 a b; echo c"]


def test_a_cell_body_is_a_job_that_imports_from_the_notebooks_folder(kernel, project):
    (project / "beside.py").write_text("answer = 42\n")
    reply = kernel.run("%%ds run --wait\nfrom beside import answer\nprint(f'{answer}?')")
    assert [line["line"] for line in Quest.open().jobs()[0].logs()] == ["42?"]
    assert len(reply.cards) == 1
    assert json.loads(kernel.run("%ds jobs --json").text)[0]["status"] == "completed"


def test_help_mistakes_and_completion(kernel):
    assert "baseline" in kernel.run("%ds").text
    assert "--max-cost" in kernel.run("%ds help start").text
    assert kernel.run("%ds start --help").text == kernel.run("%ds help start").text
    for code, way_out in [("%ds strat x", "`start`"), ("%ds status", "ds start"), ("%%ds jobs\nx", "one percent")]:
        reply = kernel.run(f"{code}\nprint('went on')", check=False)
        assert (reply.ok, way_out in reply.text, "Traceback" in reply.text) == (False, True, False), reply.text

    kernel.run("%ds start Something --id mine\n%ds run --wait -- true")
    [job] = Quest.open().jobs()
    assert kernel.complete("%ds bas") == ["%ds baseline"]
    assert kernel.complete("%%ds ru") == ["%%ds run"]
    assert kernel.complete("%ds start x --mode au") == ["%ds start x --mode autonomous"]
    assert kernel.complete("%ds start x --max-c") == ["%ds start x --max-cost"]
    assert kernel.complete("%ds status -q mi") == ["%ds status -q mine"]
    assert kernel.complete("%ds logs ") == [f"%ds logs {job.id}"]
