"""The extended score of a session, and whether the session is within P.1203's scope."""

from dataclasses import replace

import pytest

from scoring.label import label, outside_p1203_scope, p1203_input, rescore, unlabelled, with_extended_score
from scoring.scorers import load_scorer
from storage.session import Segment, Stall
from tests.stored import row
from tests.viewing import MODEL


def played(*, shown=(1920, 1080), **changes):
    usual = {"width": 1920, "height": 1080, "fps": 30, "codec": "h264", "bitrate_kbps": 3000}
    segments = [Segment(start_s, 4, start_s, **usual | changes) for start_s in (0, 4, 8)]
    return row(
        segments=tuple(segments),
        stalls=(Stall(8, 1.5, 9),),
        startup_delay_s=1.0,
        shown_width_px=shown[0],
        shown_height_px=shown[1],
    )


def labelled(**changes):
    return label(played(**changes), MODEL, has_sound=False)


def as_stored_by_an_older_version(session):
    seconds = tuple(replace(second, extended_quality=None) for second in session.seconds)
    return replace(
        session, extended_mos=None, extended_mos_model=None, extended_mos_basis=None, seconds=seconds
    )


def test_qp_moves_the_extended_score_alone():
    plain, fine, coarse = labelled(), labelled(qp=18, bit_depth=8), labelled(qp=44, bit_depth=8)
    assert plain.mos == fine.mos == coarse.mos
    assert fine.extended_mos > plain.extended_mos > coarse.extended_mos
    assert (plain.extended_mos_basis, fine.extended_mos_basis) == ("metadata", "qp")
    again = load_scorer("extended").score(p1203_input(coarse))
    assert (coarse.extended_mos, coarse.extended_mos_model) == (again.o46, again.model)
    assert [second.extended_quality for second in coarse.seconds] == again.o22.tolist()


def test_a_stored_session_gains_the_extended_score_and_keeps_its_mos():
    whole = replace(labelled(), mos=3.21, mos_model="p1203-mode0-trees-v1", estimated=("mos",))
    old = replace(as_stored_by_an_older_version(whole), unknown={"extended_mos": "it is older"})
    assert with_extended_score(old) == replace(whole, estimated=("mos", "extended_mos"))
    assert rescore(old, MODEL).extended_mos == whole.extended_mos


def test_deleted_lists_are_not_restored_and_lose_no_score():
    session = labelled()
    without_seconds = replace(session, seconds=())
    assert with_extended_score(as_stored_by_an_older_version(without_seconds)) == without_seconds
    bare = replace(session, seconds=(), segments=())
    assert with_extended_score(bare) == bare
    assert (
        "segments were deleted" in rescore(as_stored_by_an_older_version(bare), MODEL).unknown["extended_mos"]
    )


def test_a_missing_extended_score_has_a_reason():
    assert unlabelled(row(), "nothing played").unknown["extended_mos"] == "nothing played"
    assert with_extended_score(row(unknown={"mos": "no video"})).unknown["extended_mos"] == "no video"
    impossible = labelled(qp=90)
    assert (impossible.mos, impossible.extended_mos) == (labelled().mos, None)
    assert "qp must be a number from 0 to 51" in impossible.unknown["extended_mos"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, []),
        ({"bitrate_kbps": 20, "width": 1080, "height": 1920, "fps": 30.2}, []),
        ({"codec": "av1", "fps": 60}, ["H.264 (av1)", "30 fps (60 fps)"]),
        ({"width": 3840, "height": 2160}, ["above the validated 1080p"]),
        ({"width": 256, "height": 144}, ["below the validated 240p"]),
        ({"shown": (3840, 2160)}, ["larger than the validated 1920x1080"]),
    ],
)
def test_only_codec_size_and_frame_rate_put_a_session_outside_p1203(changes, words):
    sentences = outside_p1203_scope(played(**changes))
    assert len(sentences) == len(words)
    assert all(word in sentence for word, sentence in zip(words, sentences, strict=True))


def test_the_scope_of_a_session_without_segments_comes_from_its_columns():
    assert outside_p1203_scope(row()) == []
    aged = row(video_codec="vp9", video_width_px=1280, video_height_px=720, video_fps=30)
    assert outside_p1203_scope(aged) == ["The codec is not the validated H.264 (vp9)."]
