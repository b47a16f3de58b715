"""The fixtures also fail a test in which a stand-in was asked too soon, or for more than it gives."""

import re

import pytest

from ds_jupyter.claims import retrieval
from ds_jupyter.core import keystore
from ds_jupyter.core.settings import change_setting
from ds_jupyter.errors import DsError
from ds_jupyter.literature import independence
from tests.support.literature import Paper, pdf_of

ALL = ("arxiv", "crossref", "openalex", "semanticscholar")
PAPER = Paper(1, "Energy drift of integrators & their kin", ("Author One", "Writer Two"))
FULL = pdf_of(["Energy drift of integrators", "The drift grows linearly with time."])


@pytest.mark.parametrize("name", ALL)
def test_a_service_is_paged_at_its_pace_and_asked_nothing_twice(serve, sources, name):
    (server,) = serve(name, papers=[Paper(n, f"Energy study {n}") for n in range(1, 13)])
    pages = [sources.search("energy", page=page) for page in (1, 2, 3)]
    assert re.findall(r"Energy study (\d+)", "".join(pages)) == [str(n) for n in range(1, 13)]
    assert ["there is more" in page for page in pages] == [True, True, False]
    assert PAPER.abstract in pages[0]
    assert sources.search("energy", page=2) == pages[1]
    assert len(server.requests) == 3
    assert "Nothing was found" in sources.search("energy", page=100)
    assert not sources.searched.offline
    with pytest.raises(DsError, match="pages 1 to 100"):
        sources.search("energy", page=101)


@pytest.mark.parametrize(
    ("name", "handle"),
    [
        ("arxiv", "https://arxiv.org/abs/2101.00001"),
        ("crossref", "https://doi.org/10.5555/PAPER.1"),
        ("openalex", "openalex:W1"),
        ("semanticscholar", f"s2:{1:040x}"),
    ],
)
def test_each_record_becomes_a_source_which_says_that_it_is_only_an_abstract(serve, sources, name, handle):
    serve(name, papers=[PAPER])
    assert "abstract only" in sources("fetch", handle)
    (source,) = sources.stored
    assert (source.title, source.year, source.doi, len(source.authors)) == (PAPER.title, 2021, PAPER.doi, 2)
    assert sources.text() == f"{PAPER.title}\n\n{PAPER.abstract}\n"
    with pytest.raises(DsError, match="has no record of"):
        sources("fetch", "2101.00009" if name == "arxiv" else "10.5555/paper.9")


def test_one_paper_from_four_services_is_one_result_and_no_key_is_kept(serve, sources, quest, home):
    servers = serve(*ALL, papers=[PAPER])
    change_setting("sources_email", "one@example.org")
    answer = sources.search("energy drift")
    assert (answer.count(PAPER.title), sources.searched.found, len(sources.searched.answered)) == (1, 1, 4)
    assert ["mailto" in server.requests[0].query for server in servers] == [False, True, False, False]
    cached = b"".join(p.read_bytes() for top in (quest.path, home / "sources") for p in top.rglob("*") if p.is_file())
    assert PAPER.title.encode() in cached
    assert b"key-0123456789" not in cached


def test_a_service_without_its_key_is_left_out_and_a_wrong_key_is_named(serve, sources):
    _, *keyed = serve("crossref", "openalex", "semanticscholar", papers=[PAPER])
    keystore.keys_file().unlink()
    sources.search("energy")
    assert (sources.searched.answered, [server.requests for server in keyed]) == (["Crossref"], [[], []])
    keystore.store_key("OPENALEX_API_KEY", "a-wrong-key")
    keystore.store_key("S2_API_KEY", "another-wrong-key")
    answer = sources.search("energy")
    assert "refused the key in OPENALEX_API_KEY" in answer
    assert "Semantic Scholar: it refused the key" in answer
    assert (sources.searched.unreachable, sources.searched.offline) == (["OpenAlex", "Semantic Scholar"], False)


def test_an_arxiv_paper_comes_with_its_full_text_and_counts_once_with_its_doi(serve, sources, quest):
    arxiv, _ = serve("arxiv", "crossref", papers=[PAPER])
    arxiv.serve("/pdf/2101.00001v2", FULL, "application/pdf")
    sources("fetch", "arXiv:2101.00001", PAPER.doi, "2101.00001")
    assert [(each.kind, each.extent) for each in sources.stored] == [("preprint", "full"), ("article", "abstract")]
    assert "grows linearly" in sources.text()
    assert [request.path for request in arxiv.requests] == ["/api/query", "/pdf/2101.00001v2"]
    assert independence.links(quest.store, ["S1", "S2"]) == [("S1", "S2", "the same DOI")]


def test_an_open_copy_is_fetched_like_any_address_and_must_be_a_pdf(serve, sources, start):
    site = start()
    copies = [site.serve("/1.pdf", FULL, "application/pdf"), site.serve("/2.pdf", "<p>Please log in</p>")]
    serve("crossref", "openalex", papers=[Paper(n, f"Study {n}", open_copy=url) for n, url in enumerate(copies, 1)])
    assert "is a private address" in sources("fetch", "10.5555/paper.1")
    assert site.requests == []
    change_setting("sources_private", "127.0.0.1")
    answer = sources("fetch", "10.5555/paper.1", "10.5555/paper.2")
    assert [source.extent for source in sources.stored] == ["abstract", "full", "abstract"]
    assert f"is that of {copies[0]}" in answer
    assert "2.pdf is not a PDF" in answer
    assert all("api_key" not in request.query for request in site.requests)


@pytest.mark.parametrize(("name", "status"), [("arxiv", 503), ("arxiv", 406), ("crossref", 429), ("openalex", 403)])
def test_a_busy_service_is_waited_for_as_long_as_it_asks(serve, sources, name, status):
    (server,) = serve(name, papers=[PAPER])
    server.next = [(status, {"Retry-After": 7}, ""), (500, {}, "")]
    assert PAPER.title in sources.search("energy")
    first, second, third = (request.at for request in server.requests)
    assert (second - first, third - second) == (7, 4)


@pytest.mark.parametrize("answer", [(406, {}, ""), (200, {}, "Rate exceeded.")])
def test_arxivs_throttle_is_named_and_then_left_to_pass(serve, sources, clock, answer):
    (arxiv,) = serve("arxiv", papers=[PAPER])
    arxiv.next = [answer] * 3
    assert "over its limit" in sources.search("energy")
    assert "no requests for another 60 s" in sources.search("energy")
    assert len(arxiv.requests) == 3
    clock.sleep(60)
    assert PAPER.title in sources.search("energy")


def test_crossrefs_subtitle_and_editors_are_part_of_a_record(serve, sources):
    more = {"subtitle": ["A <i>Scalable</i> System"], "editor": [{"family": "One", "given": "Editor"}]}
    serve("crossref", papers=[Paper(1, "Boost", (), more=more), Paper(2, "Boost: again", more={"subtitle": ["Again"]})])
    answer = sources.search("boost")
    assert "Boost: A Scalable System (One, Editor," in answer
    assert "Boost: again (" in answer


def test_semantic_scholar_is_asked_without_hyphens_and_names_a_book(serve, sources):
    serve("semanticscholar", papers=[Paper(1, "Long-time energy", more={"publicationTypes": ["Book"]})])
    assert "Long-time energy (Author One, 2021, book)" in sources.search("long-time")


def test_a_long_pause_is_kept_without_waiting_and_a_failure_is_not_cached(serve, sources, clock):
    (server,) = serve("semanticscholar", papers=[PAPER])
    server.next = [(429, {"Retry-After": 600}, "")]
    for _ in range(2):
        assert "no requests for another 600 s" in sources.search("energy")
    assert len(server.requests) == 1
    clock.sleep(600)
    assert PAPER.title in sources.search("energy")


def test_limits_that_come_in_headers_are_kept(serve, sources):
    crossref, openalex = serve("crossref", "openalex", papers=[PAPER])
    crossref.INTERVAL, openalex.allowance = 5, 1
    sources.search("energy")
    assert "No answer from OpenAlex" in sources.search("drift")
    assert (len(crossref.requests), len(openalex.requests)) == (2, 1)


def test_arxiv_loosens_a_long_query_and_its_error_is_no_paper(serve, sources):
    (arxiv,) = serve("arxiv", papers=[PAPER])
    assert PAPER.title in sources.search("the energy drift in molecular dynamics")
    for status in (200, 400):
        arxiv.next = [(status, {}, arxiv.error("malformed query"))]
        assert re.search("No answer from arXiv: .*malformed query", sources.search("ti:energy"))


@pytest.mark.parametrize("body", ["", "<html>A portal", "[]", '{"message": {"items": 3}}', "[" * 100_000])
def test_a_garbled_answer_costs_only_its_service(serve, sources, body):
    for server in serve(*ALL, papers=[PAPER])[:3]:
        server.next = [(200, {}, body)]
    answer = sources.search("energy")
    assert (answer.count("not in its documented format"), sources.searched.answered) == (3, ["Semantic Scholar"])
    assert PAPER.title in answer


def test_a_garbled_record_costs_only_itself(serve, sources):
    (server,) = serve("crossref")
    items = [None, {"DOI": "10.5555/untitled"}, server.item(PAPER) | {"author": 3}, server.item(PAPER)]
    server.next = [(200, {}, {"message": {"total-results": 4, "items": items}})]
    assert sources.search("energy").count("doi:") == 1


def test_a_service_that_breaks_off_is_given_a_rest_and_the_quest_says_it_was_offline(serve, sources, quest, clock):
    (server,) = serve("crossref", papers=[PAPER])
    server.next = [(200, {"Content-Length": 500}, b"{")]
    for _ in range(2):
        assert sources.search("energy").startswith("Offline")
    assert len(server.requests) == 1
    clock.sleep(121)
    assert PAPER.title in sources.search("energy")
    assert "Offline for 2 of 3 searches" in retrieval.disclosure(quest.store.state)


def test_with_the_default_settings_no_test_reaches_a_real_service(sources, project):
    (project / "notes.md").write_text("The energy drifts.")
    answer = sources.search("energy")
    assert answer.startswith("Offline")
    assert "notes.md" in answer
    assert (sources.searched.offline, sources.searched.unreachable) == (True, ["arXiv", "Crossref"])
    with pytest.raises(DsError) as refused:
        sources("fetch", "arXiv:2101.00001", "10.5555/paper.1", "https://papers.test/1")
    assert str(refused.value).count("DS_OFFLINE is set") == 3


@pytest.mark.parametrize("setting", ["sources_network", "sandbox_network"])
def test_with_the_network_switched_off_nothing_is_asked(serve, site, sources, setting):
    (server,) = serve("crossref", papers=[PAPER])
    change_setting(setting, "false")
    assert f"switched {setting} off" in sources.search("energy")
    with pytest.raises(DsError, match=f"switched {setting} off"):
        sources("fetch", PAPER.doi, site.serve("/", "Text"))
    assert (sources.searched.offline, server.requests, site.requests) == (True, [], [])


def test_the_user_still_fetches_when_only_the_sandbox_has_no_network(site, sources, ds):
    change_setting("sandbox_network", "false")
    ds("sources", "add", site.serve("/", "Text"))
    assert len(sources.stored) == 1
