"""Reads a page of the dashboard as a visitor would: its text and its links."""

import html
import re
from urllib.parse import urlsplit


def text_of(reply):
    """The page's visible text, with single spaces."""
    page = getattr(reply, "text", reply)
    page = re.sub(
        r"<(style|datalist|select)\b.*?</\1>|</?(bdi|a|b|code|wbr)\b[^>]*>", "", page, flags=re.DOTALL
    )
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def links_of(reply, holding=""):
    """The URLs of the links whose HTML holds that text."""
    anchors = re.findall(r"<a [^>]*>.*?</a>", reply.text, re.DOTALL)
    found = (re.search('href="(.*?)"', anchor) for anchor in anchors if holding in anchor)
    return [html.unescape(match[1]) for match in found if match]


def follow(client, reply, holding):
    followed = client.get(links_of(reply, holding)[0])
    assert followed.status_code == 200, text_of(followed)
    return followed


def total_of(reply):
    """The number of sessions that a listing says it has."""
    assert (reply.status_code, urlsplit(str(reply.url)).path) == (200, "/sessions")
    return int(re.search(r"<h2>([\d,]+) sessions?</h2>", reply.text)[1].replace(",", ""))
