"""Where replies come from."""

from ds_jupyter.agent.conversation import Backend
from ds_jupyter.agent.models import RECORDING_PREFIX
from ds_jupyter.store.store import Store


def backend_for(store: Store) -> Backend:
    """Imported on first use: a worker that only runs experiments never loads a model SDK."""
    choice = store.state.model
    assert choice is not None
    if choice.name.startswith(RECORDING_PREFIX) and store.state.replay:
        from ds_jupyter.agent.backends.recording import Playback, load_recording

        return Playback(store, load_recording(choice.name.removeprefix(RECORDING_PREFIX)))
    from ds_jupyter.agent.backends.native import Native

    return Native(store, choice)
