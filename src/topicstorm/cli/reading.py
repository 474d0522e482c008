"""The options that say how to read files of posts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from topicstorm.sources.options import ReadOptions


def _option(help: str, metavar: str | None = None, default: str | bool = False) -> Any:
    return Option(help=help, metavar=metavar, show_default=default, rich_help_panel="Reading")


@dataclass
class ReadingOptions:
    text_column: Annotated[str | None, _option("The text's column: a name, or a number.", "COLUMN")] = None
    id_column: Annotated[str | None, _option("The id's column, or none.", "COLUMN")] = None
    time_column: Annotated[str | None, _option("The time's column, or none.", "COLUMN")] = None
    label_column: Annotated[str | None, _option("The true class's column, or none.", "COLUMN")] = None
    author_column: Annotated[str | None, _option("The author's column, or none.", "COLUMN")] = None
    lang_column: Annotated[str | None, _option("The language's column, or none.", "COLUMN")] = None
    tag_column: Annotated[str | None, _option("The column that --tag looks at, or none.", "COLUMN")] = None
    date_order: Annotated[str | None, _option("How to read 01/02/2024.", "dmy|mdy")] = None
    timezone: Annotated[str | None, _option("The zone of times that name none.", "ZONE", "UTC")] = None
    encoding: Annotated[str | None, _option("Such as cp1251 or shift_jis.", "NAME", "detected")] = None
    delimiter: Annotated[str | None, _option("What parts columns: a character, tab or none.", "MARK")] = None
    header: Annotated[bool | None, _option("Whether a table names its columns.")] = None
    sheet: Annotated[str | None, _option("A workbook's sheet.", "NAME", "all that hold posts")] = None

    def read_options(self) -> "ReadOptions":
        from topicstorm.sources.options import ReadOptions

        return ReadOptions(**vars(self))
