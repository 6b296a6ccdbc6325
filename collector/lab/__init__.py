"""The lab plays test videos over emulated links, so that a session's true network conditions are known.

`contents` provides a source video, `ladder` encodes it at several bitrates, and `server` serves it.
`links` describes a network link, and `collector.lab.emulation` creates it. A `trial` is one planned session,
and a `campaign` is many.
"""
