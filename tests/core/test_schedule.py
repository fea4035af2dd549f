import pytest

from nec.core.schedule import parse_schedule, value_at


@pytest.mark.parametrize(
    "schedule, values",
    [
        (0.3, [0.3, 0.3, 0.3]),
        ("linear(1,3,20)", [1, 2, 3]),
        ("warmup(20,4)", [0, 2, 4]),
        (" Exp( 9, 1, 1e1 ) ", [9, 5, 2]),
        ("horizon(2,10,20)", [1 / 2, 5 / 6, 9 / 10]),
    ],
)
def test_each_form(schedule, values):
    assert [value_at(schedule, step) for step in (0, 10, 30)] == pytest.approx(values)


@pytest.mark.parametrize(
    "text", ["linear(1,0)", "linear(1,0,0)", "cosine(1,0,5)", "exp(nan,0,5)", "horizon(0,2,5)", "1"]
)
def test_a_wrong_one_is_refused(text):
    with pytest.raises(ValueError):
        parse_schedule(text)
