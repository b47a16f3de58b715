"""Where replies come from."""

from ds_jupyter.agent.conversation import Backend
from ds_jupyter.store.store import Store


def backend_for(store: Store) -> Backend:
    """Imported on first use: a worker that only runs experiments never loads a model SDK."""
    choice = store.state.model
    assert choice is not None
    from ds_jupyter.agent.backends.native import Native

    return Native(store, choice)
