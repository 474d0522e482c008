"""An alert in the form that Discord, Slack or Teams takes. Each is known by the path of its webhooks.

A topic's name comes from strangers' posts, so it must never act as markup or call on anyone.
"""

import html
import re
from urllib.parse import SplitResult, parse_qsl, urlencode

from msgspec import json

_DISCORD = re.compile(r"/api(/v\d+)?/webhooks/\d+/[\w-]+/?")
_SLACK = re.compile(r"/services/T\w+/B\w+/\w+/?")
_TEAMS = re.compile(r".*/workflows/[\w-]+/triggers/manual/paths/invoke/?")
_DISCORD_LENGTH = 2000
_SUPPRESS_EMBEDS = 4


def adapt(url: SplitResult, body: bytes) -> tuple[SplitResult, bytes]:
    """Any other webhook gets the alert as it is."""
    alert = json.decode(body)
    text = alert["text"]
    if _DISCORD.fullmatch(url.path):
        # Half the length, since a character may take a backslash, or two UTF-16 units.
        content = re.sub(r"[\\*_~`|<>#\[\]-]", r"\\\g<0>", text[: _DISCORD_LENGTH // 2])
        message = {"content": content, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}
        # Without `wait`, Discord reports no error for a message that it failed to save.
        url = url._replace(query=urlencode(dict(parse_qsl(url.query)) | {"wait": "true"}))
    elif _SLACK.fullmatch(url.path):
        message = {"text": html.escape(text, quote=False), "mrkdwn": False, "unfurl_links": False}
    elif _TEAMS.fullmatch(url.path):
        # A TextBlock would read Markdown. The alert's own fields stay, for a workflow that uses them.
        block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}
        card = {"type": "AdaptiveCard", "version": "1.2", "body": [block]}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        message = alert | {"type": "message", "attachments": [attachment]}
    else:
        return url, body
    return url, json.encode(message)
