"""The pool."""

import pytest
from support import devices

import skcuda_c as sk

pytestmark = pytest.mark.gpu


def test_statistics_and_trim():
    sk.memory.trim()
    used, held = sk.memory.used(), sk.memory.held()
    sk.memory.reset_peak()
    x = sk.empty(100 << 20, "uint8")
    assert sk.memory.used() == sk.memory.peak() == used + x.nbytes
    assert sk.memory.held() >= x.nbytes
    del x
    assert (sk.memory.used(), sk.memory.peak()) == (used, used + (100 << 20))
    sk.memory.trim()
    assert sk.memory.held() <= held


@pytest.mark.standin
def test_warm_calls_do_not_ask_the_driver_for_memory():
    x = sk.ones((16, 4, 4))
    x @ x
    before = devices.calls("cuMemAllocFromPoolAsync")
    for _ in range(100):
        x @ x
    assert devices.calls("cuMemAllocFromPoolAsync") == before


@pytest.mark.standin
@pytest.mark.parametrize("settings", [{}, {"STANDIN_POOLS": 0}, {"SKCUDA_C_POOL": 0}])
def test_memory_is_given_back_before_giving_up(settings):
    code = """
        import pytest
        from support.devices import standin
        MiB = 1 << 20
        small = [sk.ones(MiB, "uint8") for _ in range(48)]
        small[0].__dlpack__()
        del small
        large = sk.ones(63 * MiB, "uint8")
        with pytest.raises(MemoryError, match="cannot allocate 2097152 bytes on device 0"):
            sk.empty(2 * MiB, "uint8")
        assert large[-1].item() == 1
        del large
        assert sk.ones(2 * MiB, "uint8").sum().item() == 2 * MiB
        sk.memory.trim()
        assert sk.memory.held() == standin().standin_misuses() == 0
    """
    devices.run_python(code, STANDIN_MEMORY=64 << 20, **settings)


@pytest.mark.standin
def test_what_waits_for_other_libraries_is_bounded():
    code = """
        import weakref
        from support.arrays import Interface
        owners = []
        for _ in range(40):
            x = sk.ones(1 << 20, "uint8")
            owners.append(weakref.ref(x))
            sk.asarray(Interface(x))[:1].sum()
            assert sk.memory.held() < 16 << 20
        assert sum(owner() is not None for owner in owners) <= 6
    """
    devices.run_python(code, STANDIN_MEMORY=64 << 20)


@pytest.mark.standin
def test_held_owners_are_let_go_before_giving_up():
    code = """
        from support.arrays import Interface
        large, stream = sk.ones(5_000_000), sk.Stream()
        total = sk.matmul(Interface(large[:4]), sk.ones(4), stream=stream)
        del large
        sk.empty(5_000_000)
        assert total.item() == 4
    """
    devices.run_python(code, STANDIN_MEMORY=64 << 20)
