"""The compiler driver: what g++ is made to accept, how its errors are worded, and what the cache follows."""

import ctypes
import os
import time
from dataclasses import replace

import pytest
from jumar import _core
from jumar._ascendc import cache
from jumar._ascendc.toolchain import Unit, build, kernels_in


def error_of(unit):
    with pytest.raises(_core.DiagnosticError) as raised:
        build(unit)
    return raised.value.args[0]


def test_specialisations_inside_a_class_keep_their_meaning(tmp_path):
    (tmp_path / "k.cpp").write_text("""
        template <class Policy> struct Kernel {
          template <int32_t kCore = g_coreType> __forceinline__ [aicore] constexpr int operator()(int) const;
          template <> __forceinline__ [aicore] constexpr int operator()<AscendC::AIC>(int) const { return 1; }
          template <> __forceinline__ [host, aicore]
          constexpr int operator()<AscendC::AIV>(int) const { return 2; }
          template <typename T> static constexpr int f(T) { return 1; }
          template <> static constexpr int f<float>(float) { return 2; }
          template <> static constexpr int f(char) { return 3; }
          template <typename, bool kFast = true> struct Inner { static constexpr int value = 1; };
          template <> struct Inner<half> { static constexpr int value = 2; };
        };
        using K = Kernel<int>;
        static_assert(K()(0) == 2 && K().operator()<AscendC::AIC>(0) == 1);
        static_assert(K::f(1) == 1 && K::f(1.0f) == 2 && K::f<float>(1) == 2 && K::f('a') == 3 && K::f<char>('a') == 3);
        static_assert(K::Inner<half>::value == 2 && K::Inner<half, false>::value == 1 && K::Inner<int>::value == 1);
    """)
    assert build(Unit(tmp_path / "k.cpp"))[0].exists()


def test_a_constexpr_constructor_may_assign_in_its_body(tmp_path):
    (tmp_path / "k.cpp").write_text("""
        template <int kRank> struct Coord {
          constexpr Coord(int value) { for (int& index : indices) index = value; }
          int indices[kRank];
        };
        constexpr Coord<2> kCorner(7);
        static_assert(kCorner.indices[1] == 7);
    """)
    assert build(Unit(tmp_path / "k.cpp"))[0].exists()


@pytest.mark.parametrize(
    ("statement", "code", "words"),
    [
        ("AscendC::Frobnicate(t);", "unknown-api", "`AscendC::Frobnicate`"),
        ("Frobnicate(t);", "unknown-api", "`Frobnicate`"),
        ("AscendC::TQueue<1> q;", "unknown-api", "`AscendC::TQueue`"),
        ("t.Shuffle();", "unknown-api", "`AscendC::LocalTensor::Shuffle`"),
        ("int y = typo;", "compile-error", "'typo' was not declared"),
        ("AscendC::Add(t, t);", "compile-error", "no matching function for call to 'Add("),
        ("t.SetValue(0, &t);", "compile-error", "cast"),  # found inside our header
        ('#include "absent.h"', "compile-error", "cannot find the header `absent.h`"),
    ],
)
def test_an_error_is_at_the_users_line(tmp_path, statement, code, words):
    header = tmp_path / "算 子.h"
    header.write_text(f"inline void f(AscendC::LocalTensor<float> t) {{\n{statement}\n}}\n", encoding="utf-8-sig")
    (tmp_path / "k.cpp").write_text(f'#include "{header.name}"\n')
    error = error_of(Unit(tmp_path / "k.cpp"))
    assert (error.code, error.labels[0].loc.file, error.labels[0].loc.line) == (code, str(header), 2)
    assert words in error.message
    assert "jumar/" not in str(error).replace(str(tmp_path), "")


def test_a_call_that_fits_no_overload_is_shown_them(tmp_path):
    (tmp_path / "k.cpp").write_text("void f(AscendC::LocalTensor<float> t) { AscendC::Exp(t); }")
    assert "declared as void Exp(const LocalTensor<T>&, const LocalTensor<T>&, const int32_t&)" in str(
        error_of(Unit(tmp_path / "k.cpp"))
    )


def test_a_misspelt_call_in_a_template_gets_the_right_name(tmp_path):
    (tmp_path / "k.cpp").write_text("template <class T> void f(T t) { DataCopyPd(t); }\nvoid g() { f(1); }")
    assert error_of(Unit(tmp_path / "k.cpp")).help == "did you mean `DataCopyPad`?"


def test_kernels_are_found_without_compiling(tmp_path):
    (tmp_path / "cube.h").write_text("void product() { Mmad(c, a, b, params); }")
    source = (
        '#if __NPU_ARCH__ == {}\n#include "cube.h"\n#endif\nextern "C" __global__ void k(GM_ADDR x, int n = 1) {{}}'
    )
    for arch, cores in ((2201, (True, 0)), (3510, (False, 1))):
        (tmp_path / "k.cpp").write_text(source.format(arch))
        (kernel,) = kernels_in(Unit(tmp_path / "k.cpp"))
        assert (kernel.name, kernel.parameters, kernel.loc.line) == ("k", ["x", "n"], 4)
        assert (kernel.cores.cube, kernel.cores.vectors) == cores
        (tmp_path / "k.cpp").write_text(source.format("ARCH"))
        assert kernels_in(Unit(tmp_path / "k.cpp", defines={"ARCH": arch}))[0].cores.cube == cores[0]


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A host unit in an empty cache, whose `value` is that of the macro VALUE in its header."""
    monkeypatch.setenv("JUMAR_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "value.h").write_text("#define VALUE 1")
    (tmp_path / "k.cpp").write_text('#include "value.h"')
    after = 'extern "C" __attribute__((visibility("default"))) int value() { return VALUE; }'
    return Unit(tmp_path / "k.cpp", "host", after=after, precompiled=("cstdint",))


def value_of(unit):
    return ctypes.CDLL(str(build(unit)[0])).value()


def test_an_unchanged_unit_compiles_nothing_and_any_change_is_seen(tiny, tmp_path, monkeypatch):
    assert value_of(tiny) == 1
    with monkeypatch.context() as patch:
        patch.setattr("subprocess.Popen", None)
        (tmp_path / "value.h").touch()
        assert value_of(tiny) == 1
    (tmp_path / "value.h").write_text("#define VALUE (2 + MORE)")
    assert value_of(replace(tiny, defines={"MORE": 0})) == 2
    assert value_of(replace(tiny, defines={"MORE": 1})) == 3
    assert value_of(replace(tiny, headers={"value.h": "#define VALUE 4"})) == 4


def test_a_header_named_by_a_macro_is_followed_too(tiny, tmp_path):
    (tmp_path / "k.cpp").write_text('#define NAME "value.h"\n#include NAME')
    before = build(tiny)[0].read_bytes()
    (tmp_path / "value.h").write_text("#define VALUE 2")
    assert build(tiny)[0].read_bytes() != before


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b""], ids=["cut", "empty"])
def test_a_damaged_precompiled_header_is_built_again(tiny, damage):
    build(tiny)
    (header,) = cache.folder().glob("*.gch")
    damaged = damage(header.read_bytes())
    header.write_bytes(damaged)
    assert value_of(replace(tiny, before="// another unit")) == 1
    assert value_of(replace(tiny, before="// a third")) == 1
    assert header.stat().st_size > len(damaged)


def test_pruning_keeps_what_was_used_last_and_what_may_be_in_use(tiny, monkeypatch):
    monkeypatch.setenv("JUMAR_CACHE_MB", "2")
    ages = {"new.so": 0, "recent.so": 1000, "old.so": 2000, "draft-live": 1000, "draft-killed": 100_000}
    for name, age in ages.items():
        path = cache.folder() / name
        path.mkdir() if name.startswith("draft") else path.write_bytes(bytes(900_000))
        os.utime(path, (time.time() - age,) * 2)
    cache.prune()
    assert sorted(os.listdir(cache.folder())) == ["draft-live", "new.so", "recent.so"]
    monkeypatch.setenv("JUMAR_CACHE_MB", "0")
    cache.prune()
    assert sorted(os.listdir(cache.folder())) == ["draft-live", "new.so"]
