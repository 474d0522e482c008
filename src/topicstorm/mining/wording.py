"""A topic's words, phrases and name, from how its own posts spell its keywords."""

from typing import NamedTuple

NAME_WORDS = 4
NAME_LENGTH = 44
PHRASES = 5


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
    telling = {rank: word for rank, word in words.items() if not word.pervasive}
    tags = [(word.spelling[1:].lower(), word.rate) for word in words.values() if word.spelling[0] == "#"]
    plain = set()
    kept = {}
    for rank, word in (telling or words).items():
        folded = word.spelling.lower()
        if folded[0] == "#" or sum(rate for tag, rate in tags if folded in tag) < 0.6 * word.rate:
            kept[rank] = word
            plain.add(folded)
    unrepeated = {rank: word for rank, word in kept.items() if word.spelling.lower()[1:] not in plain}
    dropped = [(rank, word.spelling.lower()) for rank, word in telling.items() if rank not in kept]

    def place(rank: int) -> int:
        """A hashtag stands where the best of the words that it replaces did."""
        spelling = words[rank].spelling.lower()
        return min([rank, *(other for other, word in dropped if spelling[0] == "#" and word in spelling)])

    return {rank: words[rank] for rank in sorted(unrepeated, key=place)} or telling or words


def choose_phrases(phrases: list[Phrase], words: dict[int, Word]) -> list[Phrase]:
    """The commonest, with a longer one in place of a part that seldom stands without it."""
    kept: list[Phrase] = []
    for phrase in sorted(phrases, key=lambda found: (-found.rate * 1.6 ** len(found.ranks), found.ranks)):
        repeats = any(len(set(phrase.ranks) & set(other.ranks)) > 1 for other in kept)
        if not repeats and not all(words[rank].pervasive for rank in phrase.ranks):
            kept.append(phrase)
    return kept[:PHRASES]


def choose_name(words: dict[int, Word], phrases: list[Phrase]) -> str:
    """The best few words, or failing those, emoji.

    One that mostly stands in a phrase, or makes one with another of them, brings the phrase.
    """
    parts: list[str] = []
    said, leading = "", set(list(words)[:NAME_WORDS])
    spelled = {rank: word for rank, word in words.items() if any(map(str.isalpha, word.spelling))}
    for rank, word in (spelled or words).items():
        usual = (
            phrase.spelling
            for phrase in phrases
            if rank in phrase.ranks and (phrase.rate > word.rate / 2 or leading.issuperset(phrase.ranks))
        )
        part = next(usual, word.spelling)
        pieces = part.lower().removeprefix("#").split()
        if any(piece in said for piece in pieces) or any(old.lower() in part.lower() for old in parts):
            continue
        if parts and len(", ".join([*parts, part])) > NAME_LENGTH:
            break
        parts.append(part)
        said += "".join(pieces) + " "
        if len(parts) == 3 or " ".join(parts).count(" ") + 1 >= NAME_WORDS:
            break
    return ", ".join(parts)
