"""The built-in constants are the fitted ones, and the documented errors are today's."""

from dataclasses import replace

from jumar import _core
from scripts_in_process import ROOT

from calibration import scores, stored
from calibration.__main__ import main
from calibration.priors import PRIORS
from calibration.published import TOTAL, Row, by_family, published_rows
from calibration.recipes import recipes


def test_every_row_has_a_kernel_or_a_reason():
    assert {row.name for row in published_rows() if not row.left_out} == set(recipes())


def test_the_constants_marked_fitted_are_those_of_the_fit(session):
    fits = stored.load()
    assert {it.name: it.value for it in _core.timing_constants(session.chip) if it.basis == "fitted"} == fits.built_in
    assert set(fits.without_family) == set(by_family(row for row in published_rows() if not row.left_out))
    assert all(set(constants) == set(PRIORS) for constants in [fits.built_in, *fits.without_family.values()])


def test_only_reliable_rows_of_one_ladder_that_differ_enough_are_ranked():
    fast = Row("f/fast", "A", "910B1", ("f",), {TOTAL: 100}, "")
    near, slow, loose, other = (
        replace(fast, name=name, times_us={TOTAL: us}, **fields)
        for name, us, fields in (
            ("f/near", 109, {}),
            ("f/slow", 115, {}),
            ("f/loose", 300, {"grade": "C"}),
            ("g/other", 300, {"ladder": ("g",)}),
        )
    )
    rows = [slow, near, loose, other, fast]
    assert scores.ladder_pairs(rows) == [(fast, slow)]
    assert scores.misranked(rows, {"f/fast": 1, "f/slow": 2}) == []
    assert scores.misranked(rows, {"f/fast": 1, "f/slow": 1}) == [(fast, slow)]


def test_the_docs_hold_what_the_command_prints(capsys):
    """After a change to the model, see "Fitting" in docs/timing.md."""
    main([])
    page = (ROOT / "docs" / "timing.md").read_text()
    tables = capsys.readouterr().out.strip().split("\n\n")
    assert len(tables) == 2
    for table in tables:
        assert table in page
