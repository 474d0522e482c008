"""`topicstorm serve`: the console, the HTTP API and the receiver."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from topicstorm.cli.interruption import catch_interruption
from topicstorm.cli.options import RedisOptions
from topicstorm.core.errors import UsageError

if TYPE_CHECKING:
    from topicstorm.web.sites import Site


@dataclass
class ServerOptions:
    host: Annotated[
        str,
        Option(
            help="The address to listen on. Off loopback, set TOPICSTORM_TOKEN.", rich_help_panel="Console"
        ),
    ] = "127.0.0.1"
    port: Annotated[
        int | None,
        Option(
            min=0,
            max=65535,
            help="0 takes a free one.",
            show_default="8000 if free",
            rich_help_panel="Console",
        ),
    ] = None
    allow: Annotated[
        list[str] | None,
        Option(
            help="Let this account in too, where no token is set. Repeat it.",
            metavar="USER",
            rich_help_panel="Console",
        ),
    ] = None

    @contextmanager
    def serving(self, site: "Site", *, browse: bool = False) -> Iterator[None]:
        from topicstorm.web.server import serving

        with serving(site, self.host, self.port, self.allow or ()) as url:
            typer.echo(f"The console is at {url}")
            if browse:
                _open_browser(url)
            yield


def serve(
    source: RedisOptions,
    server: ServerOptions,
    folder: Annotated[
        Path | None, Argument(metavar="[DIR]", help="A result folder.", show_default="the cluster's Redis")
    ] = None,
) -> None:
    """Show a result folder, or the live tasks in Redis, in the console."""
    from topicstorm.store.folder import FolderResults
    from topicstorm.web.sites import ClusterSite, RunSite

    if folder and source.redis:
        raise UsageError("Both a folder and --redis are given. Give one of them.")
    site = RunSite(FolderResults(folder)) if folder else ClusterSite(source.client(), source.deployment())
    site.names()  # What cannot be read is an error now, not an empty page later.
    with catch_interruption() as interrupted, server.serving(site):
        while not interrupted():
            time.sleep(0.1)


def _open_browser(url: str) -> None:
    import webbrowser

    # With no desktop, a text browser would take the terminal over.
    has_desktop = sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    if sys.stdout.isatty() and has_desktop:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
