"""`topicstorm doctor`."""

import typer

from topicstorm.cli.options import ConfigOption, EnvironmentOption
from topicstorm.cli.terminal import printable


def doctor(config: ConfigOption = None, environment: EnvironmentOption = None) -> None:
    """Check Kafka, Redis, Storm and the tasks, and name each fault's fix. The exit status is 1 at one."""
    from topicstorm.ops.cluster.checks import examine
    from topicstorm.ops.environments import find_deployment

    failed = False
    for finding in examine(find_deployment(config, environment)):
        typer.echo(f"{finding.level:<8} {finding.subject:<8} {printable(finding.text)}")
        failed |= finding.level == "failed"
    if failed:
        raise typer.Exit(1)
