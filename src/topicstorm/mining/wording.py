"""A topic's words, phrases and name, from how its own posts spell its keywords."""

import re
from typing import NamedTuple

NAME_WORDS = 4
NAME_LENGTH = 44
PHRASES = 5
GAPS = (" of ", " de ", " ", "-")  # Between the words of a phrase.


class Word(NamedTuple):
    spelling: str
    rate: float  # The share of the topic's posts that use it.
    pervasive: bool  # Much of the rest of the window uses it too, as it does a word that was searched for.


class Phrase(NamedTuple):
    spelling: str
    ranks: list[int]  # Its words' places among the topic's keywords.
    rate: float


def choose_words(words: dict[int, Word]) -> dict[int, Word]:
    """Of a hashtag and a word inside it, keep the word only where posts mostly use it alone."""
    telling = {rank: word for rank, word in words.items() if not word.pervasive} or words
    folded = {rank: word.spelling.lower() for rank, word in words.items()}
    if not (tags := {rank: spelling[1:] for rank, spelling in folded.items() if spelling[0] == "#"}):
        return telling
    places, tagged = {rank: rank for rank in telling}, " ".join(tags.values())
    for rank, word in telling.items():
        if folded[rank] in tagged:
            holders = [other for other, tag in tags.items() if folded[rank] in tag]
            if sum(words[tag].rate for tag in holders) >= 0.6 * word.rate:
                # A hashtag stands where the best of the words that it replaces did.
                del places[rank]
                places |= {tag: min(rank, places[tag]) for tag in holders if tag in places}
    plain = {folded[rank] for rank in places}
    kept = (rank for rank in places if tags.get(rank) not in plain)
    return {rank: words[rank] for rank in sorted(kept, key=places.__getitem__)} or telling


def choose_phrases(phrases: list[Phrase], words: dict[int, Word]) -> list[Phrase]:
    """The commonest, with a longer one in place of a part that seldom stands without it."""
    kept: list[Phrase] = []
    for phrase in sorted(phrases, key=lambda found: (-found.rate * 1.6 ** len(found.ranks), found.ranks)):
        repeats = any(len(set(phrase.ranks) & set(other.ranks)) > 1 for other in kept)
        if not repeats and not all(words[rank].pervasive for rank in phrase.ranks):
            kept.append(phrase)
    return kept[:PHRASES]


def choose_name(words: dict[int, Word], phrases: list[Phrase]) -> list[Phrase]:
    """The best few words, or failing those, emoji.

    One that mostly stands in a phrase, or makes one with another of them, brings the phrase.
    """
    parts: list[Phrase] = []
    said, leading = "", set(list(words)[:NAME_WORDS])
    spelled = {rank: word for rank, word in words.items() if any(map(str.isalpha, word.spelling))}
    for rank, word in (spelled or words).items():
        usual = (
            phrase
            for phrase in phrases
            if rank in phrase.ranks and (phrase.rate > word.rate / 2 or leading.issuperset(phrase.ranks))
        )
        part = next(usual, Phrase(word.spelling, [rank], word.rate))
        folded = part.spelling.lower()
        pieces = re.split("|".join(GAPS), folded.removeprefix("#"))
        if any(piece in said for piece in pieces) or any(old.spelling.lower() in folded for old in parts):
            continue
        name = ", ".join(one.spelling for one in [*parts, part])
        if parts and len(name) > NAME_LENGTH:
            break
        parts.append(part)
        said += "".join(pieces) + " "
        if len(parts) == 3 or name.count(" ") + 1 >= NAME_WORDS:
            break
    return parts
