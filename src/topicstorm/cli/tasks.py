"""`topicstorm tasks create | list | stop | delete`."""

from typing import Annotated

import typer
from typer import Argument, Option

from topicstorm.cli.options import RedisOptions, TaskOptions, WebhookOption, spread
from topicstorm.cli.terminal import table

app = typer.Typer(help="Several tasks on one topology, each with its tag and settings.", no_args_is_help=True)
Name = Annotated[str, Argument(help="The task's name.")]


@app.command()
@spread
def create(name: Name, task: TaskOptions, source: RedisOptions, webhook: WebhookOption = None) -> None:
    """Add a task. A running topology takes it up at once."""
    from topicstorm.settings import Task
    from topicstorm.store.tasks import Tasks
    from topicstorm.stream.ledger.outbox import RedisOutbox

    created = Task(name=name, **task.settings())
    Tasks(source.client()).create(created, topology=source.deployment().topology_name)
    if webhook:
        RedisOutbox(source.client(), name).address(webhook)
    typer.echo(f"Created {name}.")


@app.command("list")
@spread
def list_tasks(source: RedisOptions) -> None:
    """Show each task and its state."""
    from topicstorm.store.tasks import Tasks
    from topicstorm.stream.condition import diagnose
    from topicstorm.stream.ledger import Ledger

    client = source.client()
    ledgers = [Ledger(client, name) for name in Tasks(client).names()]
    found = [(diagnose(ledger).state, ledger.results.summary()) for ledger in ledgers]
    rows = [(s.task.name, state, s.task.tag or "", s.task.window_length, s.used) for state, s in found]
    typer.echo(table([("name", "state", "tag", "window", "posts"), *rows]) if rows else "There are no tasks.")


@app.command()
@spread
def stop(name: Name, source: RedisOptions) -> None:
    """Stop a task for good. Its open windows are mined, and its results stay."""
    from topicstorm.store.tasks import Tasks

    Tasks(source.client()).stop(name)
    typer.echo(f"Stopped {name}. Its results stay.")


@app.command()
@spread
def delete(
    name: Name, source: RedisOptions, yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False
) -> None:
    """Delete a task and all its results."""
    from topicstorm.store.tasks import Tasks

    tasks = Tasks(source.client())
    tasks.get(name)
    if not yes:
        typer.confirm(f"Delete {name} and all its results?", abort=True)
    tasks.delete(name)
    typer.echo(f"Deleted {name}.")
