"""`topicstorm cluster up | status | down`."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from topicstorm.ops.cluster.local import LocalCluster

app = typer.Typer(help="Kafka, ZooKeeper, Storm and Redis on this machine.", no_args_is_help=True)


@app.command()
def up(
    free_ports: Annotated[
        bool, typer.Option("--free-ports", help="Move to unused ports. Every command finds them by itself.")
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(help="Let this account connect too, and so run code as you. Repeat it.", metavar="USER"),
    ] = None,
) -> None:
    """Start whatever is not running. Only your account on this machine can connect."""
    from topicstorm.core import accounts
    from topicstorm.ops.cluster import programs
    from topicstorm.ops.cluster.home import cache_folder
    from topicstorm.ops.cluster.local import LocalCluster

    cluster = LocalCluster()
    ports = cluster.ports.kept_or_free() if free_ports and not cluster.processes() else cluster.ports
    cluster = LocalCluster(ports=ports, allow=allow or ())
    if not programs.is_fetched() and not programs.what_to_install():
        typer.echo(f"Fetching Storm and Kafka (180 MB) into {cache_folder()}, this once.", err=True)
    cluster.up()
    _show(cluster)
    others = f" but {', '.join(allow)}" if allow else ""
    typer.echo(f"It is closed to other accounts{others}." if accounts.ARE_KNOWN else accounts.UNGUARDED)


@app.command()
def status() -> None:
    """Show each service. The exit status is 1 unless all are running."""
    from topicstorm.ops.cluster.local import LocalCluster

    cluster = LocalCluster()
    _show(cluster)
    if not all(map(cluster.pid, cluster.services)):
        typer.echo("Run `topicstorm cluster up` to start what is stopped.")
        raise typer.Exit(1)


@app.command()
def down() -> None:
    """Stop every service and worker. The data stays, and `up` resumes the topology."""
    from topicstorm.ops.cluster.local import LocalCluster

    cluster = LocalCluster()
    cluster.down()
    typer.echo(f"The cluster is down. Its data stays in {cluster.home}")


def _show(cluster: "LocalCluster") -> None:
    from topicstorm.ops.cluster.home import LOOPBACK

    for name, service in cluster.services.items():
        pid = cluster.pid(name)
        address = f"{LOOPBACK}:{service.ports[0]}"
        typer.echo(f"{name:<11} {address:<16} {f'running, pid {pid}' if pid else 'stopped'}")
    typer.echo(f"{len(cluster.worker_pids())} workers. Data and logs are in {cluster.home}")
