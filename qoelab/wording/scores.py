"""Words a session's scores for the command line and the dashboard."""

from storage.session import Session


def describe_extended_score(session: Session) -> str:
    """Names the model of the extended score and what it knew of the video, with the reason for a lack."""
    if session.extended_mos_basis == "qp":
        return f"{session.extended_mos_model}, from the quantiser"
    from_metadata = f"{session.extended_mos_model}, from metadata"
    if reason := session.unknown.get("video_qp"):
        return f"{from_metadata}: {reason}"
    return from_metadata
