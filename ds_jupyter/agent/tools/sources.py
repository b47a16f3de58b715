"""The tool for the literature."""

import hashlib
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from ds_jupyter.agent.state.quest import Store
from ds_jupyter.agent.tools.context import Context
from ds_jupyter.agent.tools.tool import InvalidCall, Tool, about, tool
from ds_jupyter.core.settings import load_settings
from ds_jupyter.errors import DsError
from ds_jupyter.literature.local import UserFiles
from ds_jupyter.literature.texts import AS_DATA
from ds_jupyter.workspace import workspaces
from ds_jupyter.workspace.hidden import check_not_hidden

MAX_FETCHED, MAX_READ = 20, 3


def user_files(store: Store, users_place: Path | None = None) -> UserFiles:
    project, quest = workspaces.users_folder(store).resolve(), store.folder.root.resolve()
    return UserFiles(project, quest, partial(check_not_hidden, store), load_settings().sources_limit_mb, users_place)


@tool(repeatable=True)
def sources(
    context: Context,
    action: Literal["search", "fetch", "read", "list"],
    query: Annotated[str, about("", max_length=2000)] = "",
    ids: Annotated[list[str] | None, about("Results, DOIs, URLs or files")] = None,
    page: Annotated[int, about("", ge=1)] = 1,
) -> str:
    """Literature, online and in the user's files."""
    # Here, since they bring in an HTTP client, which most quests never need for this.
    from ds_jupyter.literature import display, fetching, searching

    store = context.store
    if action == "list":
        return _as_data(display.format_library(store, page))
    if action == "search":
        results = searching.search(store, user_files(store), query, page)
        status = f"{display.search_status(results)} Only what you fetch can be quoted."
        return f"{status}\n{_as_data(display.format_search(results))}"
    most = MAX_FETCHED if action == "fetch" else MAX_READ
    if not ids or len(ids) > most:
        raise InvalidCall(f"{action} takes 1 to {most} `ids`.")
    if action == "read":
        return _as_data("\n\n".join(display.format_text(store, display.find(store, id), query, page) for id in ids))
    if urls := [id for id in ids if fetching.is_url(id)]:
        context.permit("fetch", "\n".join(urls))
    fetched = fetching.fetch(store, user_files(store), ids)
    text = _as_data("\n".join(filter(None, [display.format_fetch(fetched), *fetched.failures])))
    if not fetched.stored:
        raise DsError(text)
    return f"{text}\nQuote from read, which gives a `page` of a source, or the passages around the words in `query`."


def _as_data(text: str) -> str:
    """The last line depends on the whole text, so the text cannot hold it and seem to end early."""
    end = f"[end {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}]"
    return f"Up to {end} {AS_DATA}\n{text}\n{end}"


TOOLS: list[Tool] = [sources]
