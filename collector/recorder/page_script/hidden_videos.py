"""Hands the probe those videos that no script can find: the ones in a declarative closed shadow root."""

from collector.recorder.browser.devtools import DevTools, Message

_MOST = 50


def adopt_hidden_videos(devtools: DevTools, session: str) -> None:
    """DevTools' search sees through every shadow root. Nothing here waits for an answer."""

    def adopt(node: Message | None) -> None:
        if node:
            call = "function () { __qoelab.adopt(this); }"
            devtools.send(
                "Runtime.callFunctionOn",
                session,
                objectId=node["object"]["objectId"],
                functionDeclaration=call,
            )

    def resolve(results: Message | None) -> None:
        for node in results["nodeIds"] if results else ():
            devtools.send("DOM.resolveNode", session, adopt, nodeId=node)

    def fetch(search: Message | None) -> None:
        if search and (count := min(search["resultCount"], _MOST)):
            devtools.send(
                "DOM.getSearchResults",
                session,
                resolve,
                searchId=search["searchId"],
                fromIndex=0,
                toIndex=count,
            )

    devtools.send("DOM.getDocument", session, depth=0)
    devtools.send("DOM.performSearch", session, fetch, query="<video>")
