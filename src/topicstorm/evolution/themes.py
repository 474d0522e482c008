"""Themes: a second level above the stories, with permanent ids.

Stories that mean alike share a theme. So do all the stories of a subject that fills the stream.
"""

from collections import Counter, defaultdict

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from topicstorm.evolution.naming import Name
from topicstorm.evolution.tracking import TrackerState
from topicstorm.mining.matrix import Floats, find_terms
from topicstorm.mining.meanings import meaning_cosines
from topicstorm.mining.model import TopicModel
from topicstorm.results import Theme, Topic

AKIN = 0.23  # The cosine of meanings at which stories share a theme.
# A subject is a word in this share of the window's texts, and in this share of each of its stories'.
FILLING, LEADING, EVERYWHERE = 0.08, 0.45, 0.9
GATHERED = 0.65  # Its stories hold this share of its uses.
NAME_PARTS = 3


class Member(Struct, frozen=True, array_like=True):
    theme: str
    texts: int  # In all its windows.


class ThemeState(Struct, frozen=True):
    stories: dict[str, Member] = {}
    centres: dict[str, Floats] = {}  # The sum of the meanings of each theme's texts, and last their count.
    subjects: dict[int, str] = {}  # The theme of each term that is a subject,
    subject_names: dict[str, str] = {}  # and the name of each such theme.
    issued: int = 0


def find_themes(state: ThemeState, model: TopicModel, tracker: TrackerState) -> ThemeState:
    """A story stays in its theme, and leaves it only for a subject's. `tracker` has been given the model."""
    ids = tracker.ids
    stories = {story: state.stories[story] for story in ids + tracker.dormant_ids if story in state.stories}
    themes = [stories[story].theme if story in stories else None for story in ids]
    subjects, names, issued = dict(state.subjects), dict(state.subject_names), state.issued

    for term, spelling, led in _subjects(model, subjects):
        leader = themes[max(led, key=lambda topic: model.sizes[topic])]
        if term not in subjects and leader not in names:
            leader = f"h{(issued := issued + 1)}"
            names[leader] = spelling
        theme = subjects.setdefault(term, leader or "")
        for topic in led:
            themes[topic] = themes[topic] if themes[topic] in names else theme

    meanings = model.meanings if len(model.meanings) else np.zeros((len(model) + 1, 0), np.float32)
    sums = np.column_stack([meanings[:-1], np.ones(len(model), np.float32)]) * model.sizes[:, None].astype(
        np.float32
    )
    centres = {theme: centre for theme, centre in state.centres.items() if len(centre) == sums.shape[1]}
    broad = [theme for theme in centres if theme not in names]
    unplaced = [topic for topic, theme in enumerate(themes) if theme is None]
    if unplaced:
        points = np.vstack([*(centres[theme] for theme in broad), sums[unplaced]])
        roots = _gather(points[:, :-1] - points[:, -1:] * meanings[-1], len(broad)).tolist()
        homes = dict(enumerate(broad))
        for topic, root in zip(unplaced, roots[len(broad) :], strict=True):
            if root not in homes:
                homes[root] = f"h{(issued := issued + 1)}"
            themes[topic] = homes[root]

    for story, theme, size, own in zip(ids, map(str, themes), model.sizes.tolist(), sums, strict=True):
        stories[story] = Member(theme, size + (stories[story].texts if story in stories else 0))
        centres[theme] = centres[theme] + own if theme in centres else own
    kept = {member.theme for member in stories.values()}
    return ThemeState(
        stories=stories,
        centres={theme: centre for theme, centre in centres.items() if theme in kept},
        subjects={term: theme for term, theme in subjects.items() if theme in kept},
        subject_names={theme: name for theme, name in names.items() if theme in kept},
        issued=issued,
    )


def _subjects(model: TopicModel, known: dict[int, str]) -> list[tuple[int, str, list[int]]]:
    """Each subject's term and spelling, commonest first, with the topics that it leads."""
    if model.placing is None:
        return []
    terms, rates = model.placing.terms.terms, model.placing.terms.rates
    led: dict[int, list[tuple[int, float]]] = defaultdict(list)
    topics, ranks = np.nonzero(rates >= LEADING)
    for topic, term, rate in zip(
        topics.tolist(), terms[topics, ranks].tolist(), rates[topics, ranks], strict=True
    ):
        led[term].append((topic, rate))
    columns = find_terms(model.vocabulary, np.array(list(led), np.uint64))
    found = []
    for share, column, term in sorted(zip(model.shares[columns], columns, led, strict=True), reverse=True):
        if term in known or (share >= FILLING and _stands_out(model, share, led[term])):
            spelling = "" if term in known else model.placing.spellings.split("\n")[column]
            found.append((term, spelling, [topic for topic, _ in led[term]]))
    return found


def _stands_out(model: TopicModel, share: float, led: list[tuple[int, float]]) -> bool:
    """A word that any post may use, such as the one that the stream was collected by, is no subject."""
    inside = sum(model.sizes[topic] for topic, _ in led) / model.texts
    uses = sum(model.sizes[topic] * rate for topic, rate in led) / model.texts
    return bool(inside <= EVERYWHERE and uses >= max(GATHERED, (1 + inside) / 2) * share)


def _gather(points: Floats, fixed: int) -> NDArray[np.intp]:
    """Join the nearest two again and again. The first `fixed` of them never join one another."""
    roots = np.arange(len(points))
    near = np.triu(meaning_cosines(points, points), 1)
    near[:, :fixed] = 0
    while near.max() >= AKIN:
        kept, lost = divmod(int(near.argmax()), len(points))
        points[kept] += points[lost]
        points[lost] = near[lost] = near[:, lost] = 0
        roots[roots == lost] = kept
        cosines = meaning_cosines(points, points[kept : kept + 1])[:, 0]
        near[kept, kept + 1 :], near[:kept, kept] = cosines[kept + 1 :], cosines[:kept]
        near[:, :fixed] = 0
    return roots


def describe_themes(state: ThemeState, names: dict[str, Name], topics: list[Topic]) -> list[Theme]:
    """The themes of these topics, largest first. A broad one is named after its largest stories."""
    members: dict[str, list[Topic]] = defaultdict(list)
    for topic in topics:
        members[topic.theme or ""].append(topic)
    leads: dict[str, Counter[str]] = defaultdict(Counter)
    for story, member in state.stories.items():
        if member.theme in members and story in names:
            parts = names[story].parts
            leads[member.theme][parts[0].spelling if parts else story] += member.texts
    themes = [
        Theme(
            theme=theme,
            name=state.subject_names.get(theme)
            or ", ".join(lead for lead, _ in leads[theme].most_common(NAME_PARTS)),
            topics=[topic.topic for topic in own],
            posts=sum(topic.posts for topic in own),
        )
        for theme, own in members.items()
    ]
    return sorted(themes, key=lambda theme: -theme.posts)
