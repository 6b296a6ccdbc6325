"""The lab plays test videos over emulated links, so that a session's true network conditions are known.

`contents` and `ladder` make the video, and `server` serves it. `links` describes a link, and
`collector.lab.emulation` builds it. A `trial` is one planned session, and a `campaign` is many.
"""
