"""Each way round a gate, tried."""

import pytest

from ds_jupyter import DsError, Quest
from ds_jupyter.agent.workflows.verified import PHASES
from ds_jupyter.claims import knowledge
from ds_jupyter.claims.events import ClaimsClassed
from tests.support.inquiry import (
    FACT,
    SCOPE,
    SCRIPT,
    SOURCES,
    SYNTHESIS,
    WORK,
    below,
    enter,
    fails,
    hypothesis,
    quoted,
    run,
)
from tests.support.model import call


def fact(*ids, claim="Odd sums are squares.", **more):
    return call("record_claim", **{"kind": "fact", "claim": claim, "quotations": quoted(*ids)} | more)


def refused(inquiry, attempt, words):
    before = inquiry.store.state.stage, inquiry.tags(), list(inquiry.store.state.trials)
    with pytest.raises(DsError, match=words):
        inquiry(attempt)
    assert (inquiry.store.state.stage, inquiry.tags(), list(inquiry.store.state.trials)) == before


def test_no_phase_can_be_skipped_or_left_before_its_work(inquiry):
    owed = {"scope": "no scope", "decompose": "no angles", "retrieve": "Nothing has been searched"}
    owed |= {"triangulate": "No claim is VERIFIED", "propose": "no hypothesis", "experiment": "C2 has not been tested"}
    owed |= {"synthesize": "no synthesis"}
    for number, phase in enumerate(PHASES[:-1]):
        for later in PHASES[number + 2 :]:
            refused(inquiry, enter(later), "No phase can be skipped")
        if phase in owed:
            refused(inquiry, enter(PHASES[number + 1]), owed[phase])
        refused(inquiry, call("complete_quest", summary="Done.", outcome="achieved"), f"in the phase {phase}")
        inquiry(*WORK[phase])
    refused(inquiry, call("complete_quest", summary="Done."), "REPORT.md")


def test_work_of_another_phase_or_workflow_is_refused(inquiry):
    inquiry.reach("triangulate")(FACT, call("verify_claim", id="C1"))
    refused(inquiry, hypothesis(50), "belongs to the phase propose")
    refused(inquiry, call("decide", stage="finalize", reason="Enough."), "no tool of the verified workflow")
    refused(inquiry, call("waive_baseline"), "no tool of the verified workflow")
    inquiry(enter("propose"), hypothesis(50))
    refused(inquiry, run("C2"), "belongs to the phase experiment")
    refused(inquiry, call("verify_claim", id="C2"), "Quotations cannot change that")
    assert inquiry(call("complete_quest", summary="Gave up.", outcome="unresolved")) == "The quest is complete."


def test_only_a_computational_question_settles_its_background_by_runs(inquiry):
    inquiry.reach("triangulate")(
        call("record_claim", kind="fact", claim="Three terms stay small.", conditions=below(10))
    )
    inquiry(call("set_scope", **SCOPE | {"computational": False}), enter("decompose"), enter("retrieve"))
    refused(inquiry, run("C1", 3), "Only a purely computational question")
    inquiry(*WORK["scope"], enter("retrieve"), run("C1", 3), call("wait"))
    assert inquiry.tags() == {"C1": "VERIFIED"}


def test_an_edit_ends_the_pass_that_it_follows(inquiry, model):
    inquiry.reach("experiment")
    inquiry(hypothesis(500, id="C2"))
    refused(inquiry, run("C2"), "has changed since gate 3")
    model.aside["critic"].append(fails("below 500"))
    inquiry(enter("propose"))
    refused(inquiry, enter("experiment"), "did not pass hypothesis C2")

    asked = len(model.packets("critic"))
    inquiry(hypothesis(50, id="C2"), enter("experiment"))
    assert len(model.packets("critic")) == asked

    assert "C1 is FACT" in inquiry(fact("S1", "S2", "S3", id="C1", claim="All sums are squares."))
    refused(inquiry, run("C2"), "has changed since gate 3")
    inquiry(enter("propose"))
    refused(inquiry, enter("experiment"), "rests on VERIFIED claims only")
    assert "phase scope" in inquiry(call("set_scope", **SCOPE | {"question": "Is anything true?"}))


def test_a_script_that_is_edited_after_its_pass_is_read_again_and_the_frozen_copy_runs(inquiry, model):
    inquiry.reach("experiment")(call("write_file", path="sums.py", content=f"raise SystemExit(1)\n{SCRIPT}"))
    assert "failed" in inquiry(run("C2"), call("wait"))
    refused(inquiry, hypothesis(500, id="C2"), "was frozen when its test started")
    inquiry(call("write_file", path="sums.py", content="""print('__DS_METRIC__ {"total": 1}')"""))
    model.aside["critic"].append(fails('{"total": 1}'))
    for _ in range(2):
        refused(inquiry, run("C2"), "did not pass the script for C2")
    assert sum('{"total": 1}' in packet for packet in model.packets("critic")) == 1

    inquiry(
        call("write_file", path="sums.py", content=SCRIPT), run("C2"), call("write_file", path="sums.py", content="")
    )
    assert "total = 100.0 (missed)" in inquiry(call("wait"))
    assert inquiry.tags()["C2"] == "REFUTED"


def test_a_claim_that_changes_after_the_critique_needs_another(inquiry):
    inquiry.reach("document")(call("write_file", path="REPORT.md", content="They do not."))
    inquiry(call("record_claim", id="C3", kind="synthesis", claim="Everything grows.", rests_on=["C1"]))
    refused(inquiry, call("complete_quest", summary="Done."), "changed since the critique")
    assert inquiry(enter("critique"), enter("document"), call("complete_quest", summary="Done.")).endswith("complete.")


def test_an_invented_quotation_is_refused_and_a_changed_source_is_found(inquiry):
    inquiry.reach("triangulate")
    invented = quoted("S1", quote="the sum of the first n even numbers is n squared")
    refused(inquiry, fact(quotations=invented), "does not occur in S1. The nearest passage: .*odd numbers")
    refused(inquiry, fact("S9"), "S9 is not a stored source")
    refused(inquiry, fact(quotations=quoted("S1", quote="the sum")), "too short")
    inquiry(FACT)
    assert inquiry.quest.verify() == []
    (inquiry.quest.path / inquiry.store.state.library.sources["S1"].file).write_text("Something else.")
    assert any("C1 cannot be checked" in finding for finding in inquiry.quest.verify())


@pytest.mark.parametrize("cited", [("S1", "S1", "S1"), ("S1", "S2", "S4"), ("S1", "S2", "copy")])
def test_one_source_cited_three_times_or_shared_authors_make_a_hypothesis(inquiry, model, project, cited):
    (project / "copy.md").write_text(f"# Found online\n\n{SOURCES['alpha.md'][2]}\n")
    inquiry.reach("triangulate")(call("sources", action="fetch", ids=["copy.md"]))
    latest = list(inquiry.store.state.library.sources)[-1]
    assert "C1 is FACT" in inquiry(fact(*(latest if id == "copy" else id for id in cited)))
    assert "C1 is HYPOTHESIS. It has fewer than three" in inquiry(call("verify_claim", id="C1"))
    assert not any("# The quotations" in packet for packet in model.packets("critic"))


def test_a_contradiction_opens_a_question_and_cannot_be_taken_back(inquiry):
    against = {"of": "S5", "quote": "such sums of odd numbers are not squares", "stance": "contradicts"}
    inquiry.reach("propose")(fact(id="C1", quotations=[*quoted("S1", "S2", "S3"), against]))
    inquiry(fact("S1", "S2", "S3", id="C1"))
    refused(inquiry, call("verify_claim", id="C1"), "S5 contradicts it")
    assert knowledge.open_questions(inquiry.store.state) == [
        "Does C1 hold, though S5 contradicts it? Odd sums are squares."
    ]


def test_a_typed_in_number_is_refused_wherever_it_is_stated_as_so(inquiry):
    inquiry.reach("triangulate")
    refused(inquiry, fact("S1", claim="It holds in 97.3% of cases."), "97.3")
    refused(
        inquiry, fact("S1", claim="It holds, as Nobody et al. (2019) found."), "Nobody et al.* has no stored source"
    )
    refused(inquiry, call("record_claim", kind="fact", claim="So.", tag="VERIFIED"), "tag: Extra inputs")
    inquiry.reach("analyze")
    refused(inquiry, enter("synthesize", "The error was 0.0421."), "No run measured 0.0421")
    inquiry.reach("synthesize")
    refused(inquiry, call("record_claim", kind="synthesis", claim="It is 3.75 at most.", rests_on=["C1"]), "3.75")
    inquiry.reach("document")(call("write_file", path="REPORT.md", content="The error was 0.0421."))
    refused(inquiry, call("complete_quest", summary="Done."), "0.0421")


def test_what_is_not_evidence_carries_nothing_and_a_repair_needs_its_own_runs(inquiry):
    inquiry.reach("synthesize")(SYNTHESIS)
    for id, tag in (("C2", "REFUTED"), ("C3", "SYNTHESIS")):
        refused(inquiry, call("record_claim", kind="synthesis", claim="More.", rests_on=[id]), f"{tag}, which is never")
    inquiry(enter("experiment"))
    refused(inquiry, run("C2", 3), "has been tested, and stands as REFUTED")
    inquiry(enter("propose"))
    refused(
        inquiry,
        call("record_claim", kind="hypothesis", claim="Small.", conditions=below(50), rests_on=["C1"]),
        "C2 already",
    )
    refused(inquiry, hypothesis(150, rests_on=["C2-test"]), "Name VERIFIED claims")
    narrower = {"kind": "hypothesis", "claim": "Short sums are small.", "rests_on": ["C1"], "repairs": "C2"}
    assert "C4 is HYPOTHESIS" in inquiry(call("record_claim", conditions=below(50), **narrower))
    refused(inquiry, hypothesis(50, id="C4"), "C2 already says that")
    inquiry(hypothesis(150, id="C4"))
    inquiry(enter("experiment"), run("C4", 12), call("wait"))
    assert inquiry.tags() == {"C1": "VERIFIED", "C2": "REFUTED", "C3": "SYNTHESIS", "C4": "VERIFIED"}
    first, second = (inquiry.store.state.trials[id].trial.seeds for id in ("C2-test", "C4-test"))
    assert set(first) < set(second)


@pytest.mark.parametrize("repairs", [{"repairs": "C2"}, {}])
def test_trying_again_does_not_leave_the_runs_that_missed_behind(inquiry, repairs):
    rare = """import os; print('__DS_METRIC__ {"total": %d}' % (100 * (os.environ["DS_SEED"] == "102")))"""
    inquiry.reach("experiment")(call("write_file", path="rare.py", content=rare))
    inquiry(call("run_test", id="C2", command="python rare.py", seeds=2), call("wait"))
    inquiry(enter("propose"), hypothesis(51, **repairs), enter("experiment"))
    inquiry(call("run_test", id="C3", command="python ./rare.py", seeds=1), call("wait"))
    assert inquiry.tags()["C3"] == "HYPOTHESIS"
    assert "in only 6 of 7 runs" in knowledge.claim_of(inquiry.store.state, "C3").basis


def test_seeds_that_disagree_settle_nothing(inquiry):
    lucky = """import os; print('__DS_METRIC__ {"total": %d}' % (int(os.environ["DS_SEED"]) % 2 * 100))"""
    inquiry.reach("experiment")(call("write_file", path="lucky.py", content=lucky))
    assert "in only 1 of 2 runs" in inquiry(call("run_test", id="C2", command="python lucky.py", seeds=2), call("wait"))
    assert inquiry.tags()["C2"] == "HYPOTHESIS"


def test_a_frozen_hypothesis_that_no_longer_passes_can_be_left_behind_by_a_repair(inquiry, model):
    inquiry.reach("experiment")(call("run_test", id="C2", command="exit 1", seeds=1), call("wait"))
    inquiry(call("set_scope", **SCOPE | {"question": "Do they stay small?"}), *map(enter, PHASES[1:5]))
    model.aside["critic"].append(fails("below 50"))
    refused(inquiry, enter("experiment"), "did not pass hypothesis C2.*\\n.*left before the user decides: 2")
    refused(inquiry, enter("experiment"), "left before the user decides: 1")
    assert "phase experiment" in inquiry(hypothesis(150, repairs="C2"), enter("experiment"))


@pytest.mark.parametrize(("workflow", "unread"), [("standard", "VERIFIED"), ("verified", "HYPOTHESIS")])
def test_a_win_is_tagged_by_its_workflow_and_lapses_with_its_contract(project, model, workflow, unread):
    (project / "train.py").write_text("""import sys; print('__DS_METRIC__ {"score": %s}' % sys.argv[1])""")
    quest = Quest.start("Raise the score", workflow=workflow, **model.options)
    quest.baseline("python train.py 1", metrics="score:max", deterministic=True).wait()
    quest.experiment("more", "python train.py 2").wait()
    assert [claim.tag for claim in quest.claims()] == [unread]
    assert "VERIFIED" in quest.tool("verify_claim", {"id": "more"})
    assert knowledge.ONLY_THE_GAIN in quest.report().paths[0].read_text()
    quest.baseline("python train.py 5", metrics="score:max", deterministic=True).wait()
    assert [(claim.tag, "has been replaced" in claim.basis) for claim in quest.claims()] == [("HYPOTHESIS", True)]
    assert "| HYPOTHESIS | more |" in (quest.path / "SUMMARY.md").read_text()


def test_claims_that_an_earlier_release_classed_are_listed_and_are_never_evidence(quest):
    stored = [{"claim": "It works.", "standing": standing, "evidence": ["up"]} for standing in ("partial", "deferred")]
    quest.store.append(ClaimsClassed.model_validate({"claims": stored}))
    first, second = Quest.open(quest.path).claims()
    assert (first.tag, second.tag) == ("SYNTHESIS", "HYPOTHESIS")
    assert knowledge.claim_of(quest.store.state, first.id).basis.endswith(
        "from up, which its author classed as partial."
    )
