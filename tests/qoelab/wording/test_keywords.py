from qoelab.wording.keywords import with_flags, with_flags_in_notes


def test_keywords_become_flags():
    message = 'give `min_mos=`, `force=True` or `probe="sample"`, or run `qoelab doctor`'
    assert with_flags(message) == "give --min-mos, --force or --probe sample, or run `qoelab doctor`"


def test_only_the_notes_of_an_answer_are_reworded():
    answer = {"viewer": "`db=`", "source": {"notes": ["see `db=`"], "sessions": 3}}
    assert with_flags_in_notes(answer) == {
        "viewer": "`db=`",
        "source": {"notes": ["see --db"], "sessions": 3},
    }
    assert answer["source"]["notes"] == ["see `db=`"]
