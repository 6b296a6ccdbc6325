"""Reads the quantiser (QP) of video frames from their headers, without decoding them.

Each codec has a parser, which follows its standard's syntax as far as the quantiser. A comment at a line's
end names the fields that the line skips. `reader` chooses the parser, and judges which values can be trusted.
"""
