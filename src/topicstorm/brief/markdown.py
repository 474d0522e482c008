"""A brief as a page: Markdown to send, or plain text for a terminal."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from topicstorm.brief.document import Brief, Leaning, Story
from topicstorm.brief.wording import counted, named, one_line, percent, times
from topicstorm.results import Example

_BARS = "▁▂▃▄▅▆▇█"
# Markup, entities, mathematics, a heading's closing marks, and what would turn an address into a link.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~$]|&(?=#?\w+;)|#(?!\w)|:(?=//)|(?<=www)\.|(?<=\w)@", re.IGNORECASE)


@dataclass(frozen=True)
class _Style:
    """Users' text never starts a line, where far more would be markup."""

    text: Callable[[str], str]
    title: str
    heading: str
    name: str
    detail: str
    quote: str


_MARKDOWN = _Style(
    lambda text: _MARKUP.sub(r"\\\g<0>", text), "# {}", "## {}\n", "**{}**", "\\\n  {}", "\n  > {}"
)
_PLAIN = _Style(str, "{}", "{}", "{} ({})", "\n    {}", "\n    {}")


def as_markdown(brief: Brief) -> str:
    return "\n\n".join(_sections(brief, _MARKDOWN)) + "\n"


def as_text(brief: Brief) -> str:
    """With the ids by which the result files know each story and theme."""
    return "\n\n".join(_sections(brief, _PLAIN))


def _sections(brief: Brief, style: _Style) -> Iterator[str]:
    def section(heading: str, items: list[str]) -> Iterator[str]:
        if items:
            yield "\n".join([style.heading.format(style.text(one_line(heading))), *(f"- {i}" for i in items)])

    yield style.title.format(style.text(brief.title))
    yield style.text(" ".join(brief.lead))
    told: set[str] = set()
    changes = {"New": brief.new, "Grew": brief.grew, "Ended": brief.ended, "Merged or split": brief.regrouped}
    for heading, stories in changes.items():
        yield from section(heading, [_story(story, style, told) for story in stories])
    yield from section(
        "Floods and campaigns", [style.text(one.text) + _quote(one.example, style) for one in brief.floods]
    )
    yield from section("Main stories", [_story(story, style, told) for story in brief.stories])
    themes = [
        style.name.format(style.text(one.name), one.theme)
        + style.text(f": {_size(one.posts, one.share)}, led by {', '.join(map(named, one.stories))}.")
        for one in brief.themes
    ]
    yield from section("Themes", themes)
    for breakdown in brief.breakdowns:
        groups = [
            style.name.partition(" ")[0].format(style.text(one_line(group.value) or "?"))
            + style.text(f": {_size(group.posts, group.share)}.{_stands_out(group.leanings)}")
            for group in breakdown.groups
        ]
        yield from section(f"By {breakdown.column}", groups)
    if brief.notes:
        yield style.text(" ".join(brief.notes))


def _story(story: Story, style: _Style, told: set[str]) -> str:
    name = style.name.format(style.text(story.name or story.topic), story.topic)
    if story.topic in told:
        return f"{name}: {style.text(story.figures)} See above."
    told.add(story.topic)
    words = f"Words: {', '.join(story.words)}." if story.words else ""
    details = filter(None, [story.change, words, _whose(story), story.voices])
    first = f"{name}: {style.text(story.figures)} {_arc(story.arc)}".rstrip()
    lines = (style.detail.format(style.text(detail)) for detail in details)
    return "".join([first, *lines, _quote(story.headline, style)])


def _quote(post: Example | None, style: _Style) -> str:
    return style.quote.format(style.text(f"“{post.text}”")) if post else ""


def _size(posts: int, share: float) -> str:
    return f"{counted(posts, 'post')} ({percent(share)})"


def _arc(posts: list[int]) -> str:
    if len(posts) < 2 or not (most := max(posts)):
        return ""
    return "".join(_BARS[(count * len(_BARS) - 1) // most] if count else "·" for count in posts)


def _whose(story: Story) -> str:
    """For each column, its clearest leaning, or else its largest group."""
    clauses = []
    for column, values in story.groups.items():
        if one := next((one for one in story.leanings if one.column == column), None):
            clauses.append(f"{one.text} ({percent(one.share)} against {percent(one.others_share)})")
        elif values:
            value, posts = max(values.items(), key=lambda item: item[1])
            share = percent(posts / max(story.posts, posts, 1))
            clauses.append(one_line(f"no {column} stands out, and {share} of it is {value}"))
    text = "; ".join(clauses)
    return f"{text[0].upper()}{text[1:]}." if text else ""


def _stands_out(leanings: list[Leaning]) -> str:
    stories = [
        f"{named(one.name)} ({f'{times(one.ratio)} as common' if one.ratio else 'only here'})"
        for one in leanings
    ]
    return f" Stands out for {', '.join(stories)}." if stories else ""
