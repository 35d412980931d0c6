"""Lastword reads only an image's first bytes, so these need not be images that open."""

import base64


def png(mark="", size=0):
    return (b"\x89PNG\r\n\x1a\n" + mark.encode()).ljust(size, b"\0")


def as_sent(content):
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"
