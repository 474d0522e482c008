"""From the body of a request to records for Kafka: an XML message, one JSON post, or JSON Lines."""

import codecs
import re
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

import msgspec
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from topicstorm.core.errors import UsageError
from topicstorm.sources.advice import without_options
from topicstorm.sources.records import parse_records

MAX_BODY_BYTES = 16_000_000
MAX_MESSAGE_BYTES = 2_000_000
MAX_RECORDS = 100_000
CHECKED_AT_ONCE = 2000

_FIELDS = ("id", "title", "text", "textCreatetime", "tag")
_EXAMPLE = "Send <message><text>...</text></message>, with any id, title, textCreatetime and tag."
_DECLARED = re.compile(rb"<\?xml[^>]{0,100}encoding\s*=\s*[\"']([\w.-]+)")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class TooLargeError(UsageError):
    pass


def is_xml(body: bytes) -> bool:
    """By what it holds, since `curl --data` calls everything a form."""
    return body[:1000].lstrip(codecs.BOM_UTF8 + b"\xff\xfe\0 \t\r\n").startswith(b"<")


def read_records(body: bytes, charset: str | None = None) -> list[bytes]:
    """Every record of the body, or an error that names the first that is not a post."""
    if is_xml(body):
        return _checked([_from_message(body, charset)], lambda _: "the message")
    if charset not in (None, "utf-8", "utf8") or body.startswith(_UTF16_MARKS):
        body = _decode(body, charset or "utf-16").encode()
    body = body.removeprefix(codecs.BOM_UTF8)
    if (value := _one_value(body)) and not value.startswith(b"["):
        return _checked([value], lambda _: "the post")
    if value:
        return _checked(_items(value), lambda position: f"item {position + 1}")
    # Before each line is given an object of its own. Every other one may be blank.
    _require_few(max(body.count(b"\n"), body.count(b"\r")) // 2)
    lines = [(number, line) for number, line in enumerate(body.splitlines(), 1) if line.strip()]
    return _checked([line for _, line in lines], lambda position: f"line {lines[position][0]}")


def xml_answer(result: str, info: str) -> bytes:
    message = Element("message")
    SubElement(message, "result").text = result
    SubElement(message, "info").text = "".join(c if c.isprintable() else " " for c in info)
    answer: bytes = tostring(message, "utf-8", xml_declaration=True)
    return answer


def _one_value(body: bytes) -> bytes | None:
    """On one line, if the whole body is a single JSON value."""
    try:
        return msgspec.json.format(body, indent=-1)
    except (msgspec.DecodeError, RecursionError):
        return None


class _AnyObject(msgspec.Struct, gc=False):
    """The smallest thing that an item can be read as, for counting."""


def _items(array: bytes) -> list[bytes]:
    try:
        count = len(msgspec.json.decode(array, type=list[_AnyObject]))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"The array holds something other than posts: {error}.") from None
    _require_few(count)
    return list(map(bytes, msgspec.json.decode(array, type=list[msgspec.Raw])))


def _require_few(records: int) -> None:
    if records > MAX_RECORDS:
        raise TooLargeError(f"The body has over {MAX_RECORDS:,} records. Send it in parts.")


def _checked(records: list[bytes], place: Callable[[int], str]) -> list[bytes]:
    if not records:
        raise UsageError('The body holds no post. A post is like {"text": "..."}.')
    _require_few(len(records))
    for first in range(0, len(records), CHECKED_AT_ONCE):
        _refuse_rejections(records[first : first + CHECKED_AT_ONCE], first, place)
    return records


def _refuse_rejections(records: Sequence[bytes], first: int, place: Callable[[int], str]) -> None:
    if rejections := parse_records(records, str).rejections:
        position = min(rejections)
        reason = without_options(rejections[position].reason)
        raise UsageError(f"Nothing was sent, because of {place(first + position)}: {reason}")


def _decode(body: bytes, charset: str) -> str:
    try:
        if codecs.lookup(charset).name in (
            "punycode",
            "idna",
            "unicode-escape",
            "raw-unicode-escape",
            "utf-7",
        ):
            raise LookupError  # Python's own codecs, which are no charsets.
        return body.decode(charset)
    except (LookupError, ValueError):
        raise UsageError(f"The body cannot be read as {charset[:40]}. Send it as UTF-8.") from None


def _from_message(body: bytes, charset: str | None) -> bytes:
    if len(body) > MAX_MESSAGE_BYTES:
        raise TooLargeError(f"The XML message is over {MAX_MESSAGE_BYTES:,} bytes. Split its text.")
    # Decoded here, because expat reads neither GBK nor Shift JIS.
    if body.startswith(_UTF16_MARKS):
        charset = "utf-16"
    elif body.startswith(codecs.BOM_UTF8):
        charset = "utf-8-sig"
    elif not charset and (declared := _DECLARED.match(body.lstrip())):
        charset = declared[1].decode()
    try:
        message = fromstring(_decode(body, charset or "utf-8").lstrip(), forbid_dtd=True)
    except DefusedXmlException:
        raise UsageError("The XML has a DOCTYPE or entities, which are refused. Remove them.") from None
    except ParseError as error:
        raise UsageError(f"The XML is malformed: {error}. Write & as &amp; and < as &lt;.") from None
    if _local_name(message) != "message":
        raise UsageError(f"The XML is a <{_local_name(message)[:40]}>. {_EXAMPLE}")
    fields: dict[str, str] = {}
    for child in message:
        if (name := _local_name(child)) in fields:
            raise UsageError(f"The message has <{name}> twice. Send one post in a message.")
        if name in _FIELDS:
            fields[name] = "".join(child.itertext()).strip()
    if not fields.get("text"):
        raise UsageError(f"The message has no text. {_EXAMPLE}")
    post = {
        "id": fields.get("id"),
        "text": "\n".join(filter(None, (fields.get("title"), fields["text"]))),
        "created_at": fields.get("textCreatetime"),
        "tag": fields.get("tag"),
    }
    return msgspec.json.encode({name: value for name, value in post.items() if value})


def _local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
