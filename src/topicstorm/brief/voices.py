"""Who drives a story, and the floods of copies in a period."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from topicstorm.brief.document import Copies
from topicstorm.brief.period import Life, Period
from topicstorm.brief.wording import counted, listed, named, one_line, percent, quoted
from topicstorm.results import Flag, Flood, Window
from topicstorm.settings import Task
from topicstorm.spans import format_start

NAMED_AUTHORS = 3
NAMED_SHARE = 0.05  # Of a story's posts. Below it, an author drives nothing.
FLOOD_POSTS = 20
# A flood is news with this share of the period, this share of one window, or this many posts.
OF_PERIOD, OF_WINDOW, MANY_POSTS = 0.02, 0.1, 1000


def flag_of(life: Life) -> Flag | None:
    """The flag that half of its posts were under."""
    flagged = Counter[Flag | None]()
    for topic in life.topics:
        flagged[topic.flag] += topic.posts
    return next((flag for flag, posts in flagged.items() if flag and 2 * posts >= life.posts), None)


def describe_voices(life: Life, flag: Flag | None) -> str:
    """An author's posts are summed over the windows where they were among the top five, so it is a floor."""
    authors = Counter[str]()
    for topic in life.topics:
        authors.update({one.author: one.posts for one in topic.top_authors})
    leaders = [one for one in authors.most_common(NAMED_AUTHORS) if one[1] >= NAMED_SHARE * life.posts]
    shares = listed([f"{one_line(author)} ({percent(posts / life.posts)})" for author, posts in leaders])
    if flag == "campaign":
        return f"One account's campaign{f': led by {shares}' * bool(leaders)}."
    most = max(topic.authors or 0 for topic in life.topics)
    voices = f"Led by {shares}." if leaders else f"At least {most:,} authors." * (most > 1)
    return f"Mostly near-copies. {voices}".rstrip() if flag else voices


def find_copies(task: Task, period: Period) -> list[Copies]:
    """The texts that were repeated, and the other stories that are floods or campaigns. Largest first."""
    found = list(_repeated(task, period))
    for topic, life in period.lives.items():
        flagged = [(window, one) for window, one in zip(life.windows, life.topics, strict=True) if one.flag]
        posts = sum(one.posts for _, one in flagged)
        if flagged and 2 * sum(copies.posts for copies in found if copies.topic == topic) < posts:
            window, peak = max(flagged, key=lambda one: one[1].posts)
            if _stands_out(posts, peak.posts, window, period):
                author = f": {one_line(peak.top_authors[0].author)}" if peak.top_authors else ""
                kind = f"one account's campaign{author}" if peak.flag == "campaign" else "near-copies"
                text = (
                    f"{posts:,} posts of {named(life.name)}, peak {format_start(task, window.start)}, "
                    f"are mostly {kind}."
                )
                found.append(Copies(text=text, posts=posts, topic=topic, example=quoted(peak.headline)))
    return sorted(found, key=lambda copies: -copies.posts)


def _repeated(task: Task, period: Period) -> Iterator[Copies]:
    floods: dict[str, list[tuple[Window, Flood]]] = defaultdict(list)
    for window in period.windows:
        for flood in window.floods:
            floods[flood.fingerprint].append((window, flood))
    for seen in floods.values():
        posts = sum(flood.posts for _, flood in seen)
        window, peak = max(seen, key=lambda one: one[1].posts)
        if not _stands_out(posts, peak.posts, window, period):
            continue
        authors = max(flood.authors or 0 for _, flood in seen)
        accounts = f" by {'at least ' * (len(seen) > 1)}{counted(authors, 'account')}" * bool(authors)
        life = period.lives.get(peak.topic or "")
        text = (
            f"One text was posted {posts:,} times ({percent(posts / period.posts)} of posts){accounts}, "
            f"peak {format_start(task, window.start)}. "
            + (f"It is counted in {named(life.name)}." if life else "It is in no story.")
        )
        example = peak.example or next((flood.example for _, flood in seen if flood.example), None)
        yield Copies(text=text, posts=posts, topic=peak.topic, example=quoted(example))


def _stands_out(posts: int, at_peak: int, window: Window, period: Period) -> bool:
    is_large = posts >= min(OF_PERIOD * period.posts, MANY_POSTS) or at_peak >= OF_WINDOW * window.posts
    return is_large and posts >= FLOOD_POSTS
