"""The options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from redis import Redis

    from topicstorm.core.deployment import Deployment

ConfigOption = Annotated[
    Path | None,
    Option(help="A streamparse config.json.", show_default="./config.json", rich_help_panel="Cluster"),
]
EnvironmentOption = Annotated[
    str | None,
    Option(
        help="An environment of config.json.", show_default="the local cluster", rich_help_panel="Cluster"
    ),
]
NameOption = Annotated[str, Option(help="The task's name.", rich_help_panel="Task")]


def _check_webhook(url: str | None) -> str | None:
    if not url:
        return url
    from topicstorm.alerts.webhook import check_url

    return check_url(url)


WebhookOption = Annotated[
    str | None,
    Option(
        help="Post surges and births to this URL. The variable keeps it off the command line.",
        envvar="TOPICSTORM_WEBHOOK",
        callback=_check_webhook,
        metavar="URL",
        rich_help_panel="Task",
    ),
]


def _setting(help: str, default: str | bool = False, metavar: str | None = None) -> Any:
    return Option(help=help, show_default=default, metavar=metavar, rich_help_panel="Task")


@dataclass
class TaskOptions:
    window: Annotated[
        str | None,
        _setting("90s, 15m, 1h, 1d, 1w, 1mo and so on.", "one that suits files; 15m on a stream", "LENGTH"),
    ] = None
    window_zone: Annotated[
        str | None, _setting("Start days and show times in this zone, such as Europe/Paris.", "UTC", "ZONE")
    ] = None
    lateness: Annotated[
        str | None,
        _setting("How long a stream's window waits for delayed posts.", "a tenth of it, up to 1m", "LENGTH"),
    ] = None
    topics: Annotated[int | None, _setting("Topics in a window.", "found from the data")] = None
    by: Annotated[
        list[str] | None,
        _setting("Break topics down by a column or JSON path. Repeatable.", metavar="COLUMN"),
    ] = None
    ontology: Annotated[Path | None, _setting("Classes and their seeds, in YAML or JSON.")] = None
    miner: Annotated[str | None, _setting("How topics are mined.", "lda", "NAME")] = None
    encoder: Annotated[
        str | None, _setting("A sentence encoder: minilm, a Hugging Face model or a folder.", metavar="MODEL")
    ] = None
    tracker: Annotated[str | None, _setting("How topics are linked over time.", "lineage", "NAME")] = None
    cleaner: Annotated[str | None, _setting("How text is cleaned.", "standard", "NAME")] = None
    classifier: Annotated[str | None, _setting("The form of Naive Bayes.", "complement", "NAME")] = None
    forecaster: Annotated[str | None, _setting("blend or lstm.", "blend", "NAME")] = None
    min_count: Annotated[int | None, _setting("Mine only words that a window uses this often.", "2")] = None
    low_tfidf: Annotated[float | None, _setting("Leave out this share of words, lowest TF-IDF first.")] = None
    tag: Annotated[str | None, _setting("Take only the posts with this tag.")] = None
    start: Annotated[str | None, _setting("Skip posts from before this time.", metavar="TIME")] = None
    end: Annotated[str | None, _setting("Skip posts from this time on.", metavar="TIME")] = None
    keywords: Annotated[int | None, _setting("Words shown for a topic.", "10")] = None
    mute: Annotated[list[str] | None, _setting("Leave a word or #hashtag out of topics. Repeatable.")] = None
    alpha: Annotated[float | None, _setting("LDA's prior on a post's topics.")] = None
    beta: Annotated[float | None, _setting("LDA's prior on a topic's words.")] = None
    epsilon: Annotated[float | None, _setting("The association filter's least cosine.")] = None
    mu: Annotated[float | None, _setting("The association filter's least share of the best cosine.")] = None
    keep_windows: Annotated[int | None, _setting("Windows that Redis keeps.", "3000")] = None
    keep_posts_mb: Annotated[float | None, _setting("Megabytes of posts that Redis keeps.", "256")] = None

    def settings(self) -> dict[str, Any]:
        """The fields of a Task that were given."""
        from topicstorm.sources.task_options import parse_settings

        given = dict(vars(self))
        return parse_settings({"muted": given.pop("mute") or None, **given, "by": self.by or None})


@dataclass
class ClusterOptions:
    config: ConfigOption = None
    environment: EnvironmentOption = None

    def deployment(self) -> "Deployment":
        from topicstorm.ops.environments import find_deployment

        return find_deployment(self.config, self.environment)


@dataclass
class RedisOptions(ClusterOptions):
    redis: Annotated[
        str | None,
        Option(help="Redis's URL.", show_default="the cluster's", metavar="URL", rich_help_panel="Cluster"),
    ] = None

    def client(self) -> "Redis":
        from topicstorm.core.deployment import open_redis

        return open_redis(self.redis) if self.redis else self.deployment().open_redis()


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options of their own."""
    groups = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if isinstance(group := parameter.annotation, type) and dataclasses.is_dataclass(group):
            groups[parameter.name] = group
            parameters += inspect.signature(group).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            )
        command(**values)

    by_keyword = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    gathered.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
