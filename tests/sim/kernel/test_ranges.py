import pytest
from hypothesis import given
from hypothesis import strategies as st

from schedlab import Nodes

sets = st.sets(st.integers(0, 20))


@given(sets, sets)
def test_nodes_behave_like_sets(one, other):
    assert list(Nodes(one) | Nodes(other)) == sorted(one | other)
    assert Nodes(one) & Nodes(other) == Nodes(one & other)
    assert Nodes(one) - Nodes(other) == Nodes(one - other)
    assert len(Nodes(one)) == len(one)
    assert [number for number in range(22) if number in Nodes(one)] == sorted(one)


@given(st.sets(st.integers(0, 20), min_size=1), st.integers(0, 21), st.data())
def test_take_goes_round(members, start, data):
    lap = sorted(members, key=lambda number: (number < start, number))
    count = data.draw(st.integers(1, len(lap)))
    assert Nodes(members).take(count, start) == (Nodes(lap[:count]), lap[count - 1] + 1)


def test_take_refuses_too_many():
    with pytest.raises(ValueError, match="3 of 2"):
        Nodes([1, 5]).take(3)


def test_text():
    assert str(Nodes([range(4), 7])) == "0-3 7"
