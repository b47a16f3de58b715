"""The extension that Jupyter loads. It opens no port of its own, and does no file work on the event loop."""

import asyncio
import logging
import os
from pathlib import Path

from jupyter_server.extension.application import ExtensionApp
from jupyter_server.serverapp import ServerApp

from ds_jupyter.core.log import log_to
from ds_jupyter.server import shutdown
from ds_jupyter.server.bridge import Bridge
from ds_jupyter.server.feed import Feed
from ds_jupyter.server.reviver import Reviver
from ds_jupyter.server.routes import ROUTES
from ds_jupyter.views.display import SERVER_MARK


class _JupyterLog(logging.Handler):
    """Passes formatted lines to Jupyter's own log."""

    def __init__(self, app: ServerApp) -> None:
        super().__init__()
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        self._app.log.log(record.levelno, "%s", self.format(record))


class QuestsApp(ExtensionApp):
    name = "ds_jupyter"

    def initialize_settings(self) -> None:
        assert self.serverapp is not None
        log_to(_JupyterLog(self.serverapp), "ds_jupyter: %(message)s")
        os.environ[SERVER_MARK] = "1"
        root = Path(self.serverapp.root_dir).resolve()
        self._feed = Feed(root)
        self._reviver = Reviver(self.serverapp.web_app.settings, self._feed.rows)
        self._bridge = Bridge(root)
        self.settings.update(ds_feed=self._feed, ds_bridge=self._bridge, ds_root=root)

    def initialize_handlers(self) -> None:
        self.handlers.extend(ROUTES)

    async def _start_jupyter_server_extension(self, serverapp: object) -> None:
        self._feed.start()
        self._bridge.start()
        self._reviver.start()

    async def stop_extension(self) -> None:
        self._feed.stop()
        self._bridge.stop()
        self._reviver.stop()
        for line in await asyncio.to_thread(shutdown.on_shutdown):
            self.log.warning(line)
