"""Finds the videos that scripts cannot reach (in declarative closed shadow roots) for the page script."""

from collector.recorder.browser.devtools import DevTools, Message

_MAX_VIDEOS = 50


def adopt_hidden_videos(devtools: DevTools, session_id: str) -> None:
    """Finds the frame's videos with DevTools' search, which sees through every shadow root.

    It returns at once. Each step runs when the answer to the one before it comes in: search, fetch the
    results, resolve each to a JavaScript object, and pass that to the page script's `adopt`.
    """

    def fetch_results(search: Message | None) -> None:
        if search and search["resultCount"]:
            devtools.send(
                "DOM.getSearchResults",
                session_id,
                resolve_nodes,
                searchId=search["searchId"],
                fromIndex=0,
                toIndex=min(search["resultCount"], _MAX_VIDEOS),
            )

    def resolve_nodes(results: Message | None) -> None:
        if results:
            for node_id in results["nodeIds"]:
                devtools.send("DOM.resolveNode", session_id, adopt, nodeId=node_id)

    def adopt(node: Message | None) -> None:
        if node:
            devtools.send(
                "Runtime.callFunctionOn",
                session_id,
                objectId=node["object"]["objectId"],
                functionDeclaration="function () { __qoelab.adopt(this); }",
            )

    # The result is not needed, but DevTools gives out node ids only once the document has been requested.
    devtools.send("DOM.getDocument", session_id, depth=0)
    devtools.send("DOM.performSearch", session_id, fetch_results, query="<video>")
