"""Who drives a story, and the floods of copies in a period."""

from collections import Counter, defaultdict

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
    sentences = []
    if flag == "flood":
        copies = 1 - sum(topic.texts for topic in life.topics) / life.posts
        sentences.append(f"A flood: {percent(copies)} of its posts repeat another.")
    if flag == "campaign" and leaders:
        sentences.append(f"One account's campaign: led by {shares}.")
    elif leaders:
        sentences.append(f"Led by {shares}.")
    elif most := max(topic.authors or 0 for topic in life.topics):
        sentences.append(f"Many voices: {most:,} authors or more." if most >= 20 else "")
    return " ".join(filter(None, sentences))


def find_copies(task: Task, period: Period) -> list[Copies]:
    """Largest first."""
    floods: dict[str, list[tuple[Window, Flood]]] = defaultdict(list)
    for window in period.windows:
        for flood in window.floods:
            floods[flood.fingerprint].append((window, flood))
    found = []
    for seen in floods.values():
        posts = sum(flood.posts for _, flood in seen)
        window, largest = max(seen, key=lambda one: one[1].posts)
        stands_out = (
            posts >= min(OF_PERIOD * period.posts, MANY_POSTS) or largest.posts >= OF_WINDOW * window.posts
        )
        if posts < FLOOD_POSTS or not stands_out:
            continue
        authors = max(flood.authors or 0 for _, flood in seen)
        floor = "at least " * (len(seen) > 1)
        life = period.lives.get(largest.topic or "")
        text = (
            f"One text was posted {posts:,} times ({percent(posts / period.posts)} of posts)"
            + (f" by {floor}{counted(authors, 'account')}" if authors else "")
            + f", {'peak' if floor else 'all in the window of'} {format_start(task, window.start)}. "
            + (f"It is counted in {named(life.name)}." if life else "It is in no story.")
        )
        example = next(filter(None, (flood.example for flood in (largest, *(one for _, one in seen)))), None)
        found.append(Copies(text=text, posts=posts, topic=largest.topic, example=quoted(example)))
    return sorted(found, key=lambda copies: -copies.posts)
