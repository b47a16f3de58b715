from ds_jupyter import Quest
from ds_jupyter.views import cards
from ds_jupyter.views.text import as_text


def test_a_quest_with_no_model_says_how_to_set_one_up_and_shows_its_mail_as_queued(project):
    quest = Quest.start("Find out")
    before = cards.build(quest.store, quest.ref)
    assert "No model is set up" in as_text(before)
    quest.say("Begin")
    after = cards.build(quest.store, quest.ref)
    assert "user (queued): Begin" in as_text(after)
    assert after.milestone != before.milestone


def test_the_card_of_a_message_keeps_its_own_exchange(project, model):
    model.script("First reply.", "Second reply.")
    quest = Quest.start("Find out", **model.options)
    refs = []
    for text in ("One", "Two"):
        refs.append(quest.ref.model_copy(update={"id": quest.say(text).id}))
        quest.wait(200)
    first, second = (cards.build(quest.store, ref) for ref in refs)
    assert as_text(first).splitlines()[1:] == ["user (read): One", "agent: First reply."]
    assert as_text(second).splitlines()[1:] == ["user (read): Two", "agent: Second reply."]
    assert (first.finished, second.finished) == (True, False)


def test_the_card_changes_only_when_its_stamp_does(project):
    quest = Quest.start("Find out")
    seen = {}
    for step in (quest.info, lambda: quest.say("Begin"), quest.info, quest.pause, quest.resume, quest.stop):
        step()
        card = cards.build(quest.store, quest.ref)
        assert seen.setdefault(cards.stamp(quest.store, quest.ref), card) == card
    assert card.finished
