"""The routes under /api."""

from collections.abc import AsyncIterator
from contextlib import suppress
from email.message import Message
from itertools import chain, islice
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from msgspec import json, structs
from starlette.exceptions import HTTPException

from topicstorm.brief.compose import read_period
from topicstorm.brief.document import Brief
from topicstorm.brief.markdown import as_markdown
from topicstorm.classify.classifier import CLASSIFIERS
from topicstorm.core.errors import UsageError
from topicstorm.core.plugins import component_names
from topicstorm.results import Window
from topicstorm.settings import Task
from topicstorm.sources.times import parse_time
from topicstorm.store.search import Search, parse_group
from topicstorm.store.tasks import UnknownTaskError
from topicstorm.web import actions, documents, receiver, tables
from topicstorm.web.documents import (
    Health,
    Lag,
    Matches,
    Outline,
    Overview,
    PostCounts,
    PostPage,
    Problem,
    Received,
    Status,
)
from topicstorm.web.history import History, Period
from topicstorm.web.http import answer, described, read_body, read_json, status_and_reason
from topicstorm.web.report import render_report
from topicstorm.web.sites import ClusterSite, Site

POLL_SECONDS = 0.5
POLLS_A_HEARTBEAT = 10

router = APIRouter(prefix="/api")


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]


def _history(site: TheSite, name: str) -> History:
    return site.history(name)


TheTask = Annotated[History, Depends(_history)]
Time = Annotated[str | None, Query(description="ISO 8601, or seconds since the epoch.")]
Wait = Annotated[bool, Query(description="Answer only once a folder's report.html is rewritten.")]


def _search(
    task: TheTask,
    q: Annotated[
        str, Query(max_length=200, description='Words, #hashtags, "phrases" and topic ids. All must match.')
    ] = "",
    label: Annotated[str | None, Query(alias="class")] = None,
    group: Annotated[str | None, Query(description="COLUMN=VALUE, of a column given to `--by`.")] = None,
    topic: str | None = None,
) -> Search:
    return Search(q, label, topic, parse_group(group, task.results.summary().task.by) if group else None)


TheSearch = Annotated[Search, Depends(_search)]


def _seconds(time: str | None) -> int | None:
    if time is None:
        return None
    with suppress(ValueError):
        if abs(seconds := int(time)) < 1e12:
            return seconds
    try:
        return parse_time(time) // 1000
    except ValueError as error:
        raise UsageError(str(error)) from None


async def _period(
    start: Annotated[Time, Query(alias="from")] = None, end: Annotated[Time, Query(alias="to")] = None
) -> Period:
    return _seconds(start), _seconds(end)


ThePeriod = Annotated[Period, Depends(_period)]


def _attachment(filename: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{filename}"'}


@router.get("/tasks", **described(Overview))
def list_tasks(site: TheSite) -> Response:
    lines = []
    for name in site.names():
        with suppress(UnknownTaskError):  # It was deleted just now.
            results = site.history(name).results
            summary, errors = results.summary(), len(results.errors())
            task = summary.task.replace(ontology={})  # It may be large, and the task's status has it.
            lines.append(
                documents.TaskLine(
                    task=task,
                    state=summary.state,
                    condition=documents.condition_of(results, summary),
                    used=summary.used,
                    updated=summary.updated,
                    errors=errors,
                )
            )
    components = {
        "cleaner": component_names("cleaner"),
        "classifier": list(CLASSIFIERS),
        "miner": component_names("miner"),
        "tracker": component_names("tracker"),
    }
    return answer(
        Overview(
            tasks=lines,
            manages_tasks=isinstance(site, ClusterSite),
            components=components,
            settings=documents.plain_settings(),
        )
    )


@router.post("/tasks", **described(Task, dict[str, Any], status=201))
async def create_task(site: TheSite, request: Request) -> Response:
    """Takes the task options by name, as in `{"name": "floods", "tag": "news", "window": "1h"}`."""
    settings = await read_json(request, dict[str, Any])
    return answer(await run_in_threadpool(site.cluster().create, settings), 201)


@router.get("/tasks/{name}", **described(Status))
def get_status(task: TheTask) -> Response:
    return answer(documents.status_of(task.results))


@router.post("/tasks/{name}/stop", **described(status=204))
def stop_task(site: TheSite, name: str) -> None:
    """For good. Its open windows are still mined, and its results stay."""
    site.cluster().tasks.stop(name)


@router.delete("/tasks/{name}", **described(status=204))
def delete_task(site: TheSite, name: str, confirm: str = "") -> None:
    """Purges this task's results, and no other's. `confirm` must repeat its name."""
    tasks = site.cluster().tasks
    if tasks.get(name).task.name != confirm:
        raise UsageError(f"This would delete all the results of {name}. To go on, add ?confirm={name}.")
    tasks.delete(name)


@router.get("/tasks/{name}/live", **described(Status, media="text/event-stream"))
def follow_status(task: TheTask, request: Request) -> Response:
    """Server-sent events: `status` now and at each change, or `problem` while the store cannot be read."""

    def read() -> bytes:
        try:
            return b"event: status\ndata: %b\n\n" % json.encode(documents.status_of(task.results))
        except Exception as error:
            return b"event: problem\ndata: %b\n\n" % json.encode(Problem(status_and_reason(error)[1]))

    async def events() -> AsyncIterator[bytes]:
        sent, quiet = b"", 0
        while not request.app.state.stopping.is_set():
            if (event := await run_in_threadpool(read)) != sent:
                sent, quiet = event, 0
                yield event
            elif (quiet := quiet + 1) % POLLS_A_HEARTBEAT == 0:
                yield b":\n\n"
            await anyio.sleep(POLL_SECONDS)

    return StreamingResponse(events(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})


@router.get("/tasks/{name}/outline", **described(list[Outline]))
def get_outline(task: TheTask, after: Time = None) -> Response:
    """Every closed window in brief, oldest first."""
    return answer([entry.outline for entry in task.entries(_seconds(after))])


def _brief(
    task: TheTask,
    first: Annotated[Time, Query(alias="from")] = None,
    last: Annotated[Time, Query(alias="to")] = None,
) -> Brief:
    return task.brief(*read_period(task.results.summary().task, first, last))


@router.get("/tasks/{name}/brief", **described(Brief))
def get_brief(brief: Annotated[Brief, Depends(_brief)]) -> Response:
    """The brief of the windows from the one that holds `from` to the one that holds `to`."""
    return answer(brief)


@router.get("/tasks/{name}/brief.md", **described(str, media="text/markdown"))
def get_brief_as_markdown(brief: Annotated[Brief, Depends(_brief)]) -> Response:
    return Response(as_markdown(brief), media_type="text/markdown")


@router.get("/tasks/{name}/windows/{start}", **described(Window))
def get_window(task: TheTask, start: Annotated[str, Path(description="A time, or `latest`.")]) -> Response:
    """One closed window in full."""
    seconds = (task.results.span() or (None, None))[1] if start == "latest" else _seconds(start)
    if seconds is None or (window := task.results.window(seconds)) is None:
        raise HTTPException(404, f"No closed window starts at {start[:40]}. The outline lists them.")
    return answer(window)


@router.get("/tasks/{name}/posts", **described(PostPage))
def find_posts(
    task: TheTask,
    search: TheSearch,
    period: ThePeriod,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    cursor: str | None = None,
) -> Response:
    """The posts of the closed windows that start from `from` to `to`. Follow `next` until it is null."""
    return answer(task.find_posts(search, period, limit, cursor))


@router.get("/tasks/{name}/matches", **described(Matches))
def count_matches(task: TheTask, search: TheSearch) -> Response:
    """How many of those posts each window, topic and class has."""
    return answer(task.count_matches(search))


@router.get("/tasks/{name}/breakdown", **described(PostCounts))
def break_down(task: TheTask, search: TheSearch, period: ThePeriod) -> Response:
    """The same posts by class, group and author."""
    return answer(task.break_down(search, period))


@router.get("/tasks/{name}/health", **described(Health))
def get_health(task: TheTask, offset: Annotated[int | None, Query(ge=0, lt=2**31)] = None) -> Response:
    """`offset` chooses the first of the rejections."""
    return answer(documents.health_of(task.results, offset))


@router.get("/tasks/{name}/lag", **described(Lag))
async def get_lag(site: TheSite, name: str, _: TheTask, request: Request) -> Response:
    if not isinstance(site, ClusterSite):
        return answer(Lag(partitions=None))
    lag = await anyio.to_thread.run_sync(site.lag, name, limiter=request.app.state.kafka_threads)
    return answer(Lag(partitions=lag))


@router.post("/tasks/{name}/steering", **described(documents.Steered, actions.Request))
async def steer(task: TheTask, request: Request, wait: Wait = True) -> Response:
    asked = await read_json(request, actions.Request)

    def take() -> Response:
        if (position := actions.take_action(asked, task)) is not None:
            request.app.state.renewal.renew(task.results, wait=wait)
        return answer(
            documents.Steered(**structs.asdict(documents.status_of(task.results)), position=position)
        )

    return await run_in_threadpool(take)


@router.delete("/tasks/{name}/steering/{position}", **described(Status))
def undo(task: TheTask, position: int, request: Request, wait: Wait = True) -> Response:
    """`position` counts from 0 in the status's `steering`."""
    task.results.undo(position)
    request.app.state.renewal.renew(task.results, wait=wait)
    return get_status(task)


@router.get("/tasks/{name}/export/{table}.csv", **described(str, media="text/csv"))
def export_table(task: TheTask, name: str, table: str) -> Response:
    if table not in tables.COLUMNS:
        raise HTTPException(404, f"There is no such table. Choose from {', '.join(tables.COLUMNS)}.")
    parts = tables.render_table(task.results, table)
    first = list(islice(parts, 2))  # A store that cannot be read is an error, not an empty table.
    return StreamingResponse(
        chain(first, parts), media_type="text/csv", headers=_attachment(f"{name}-{table}.csv")
    )


@router.get("/tasks/{name}/export/report.html", **described(str, media="text/html"))
def export_report(task: TheTask, name: str) -> Response:
    return Response(
        render_report(task.results), media_type="text/html", headers=_attachment(f"{name}-report.html")
    )


_BODIES: dict[str, Any] = {
    media: {"schema": {}} for media in ("application/json", "application/x-ndjson", "application/xml")
}


@router.post("/posts", **described(Received, body={"content": _BODIES}))
async def receive_posts(site: TheSite, request: Request) -> Response:
    """An XML message, a JSON post, an array of posts or JSON Lines. Success means that Kafka has them all."""
    content_type = Message()
    content_type["content-type"] = request.headers.get("content-type", "")
    in_xml = content_type.get_content_subtype().endswith("xml")
    try:
        body = await read_body(request, receiver.MAX_BODY_BYTES)
        in_xml, kafka = receiver.is_xml(body), site.cluster().kafka
        records = await run_in_threadpool(receiver.read_records, body, content_type.get_content_charset())
        await anyio.to_thread.run_sync(kafka.send, records, limiter=request.app.state.kafka_threads)
    except Exception as error:
        status, reason = status_and_reason(error)
        response = _xml("fail", reason, status) if in_xml else answer(Problem(reason), status)
        if status == 503:
            response.headers["retry-after"] = "5"
        return response
    return _xml("success", "Kafka has the post.", 200) if in_xml else answer(Received(records=len(records)))


def _xml(result: str, info: str, status: int) -> Response:
    return Response(receiver.xml_answer(result, info), status, media_type="application/xml")
