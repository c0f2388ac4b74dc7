import subprocess
from pathlib import Path

from scripts.check_symbols import (
    check_exports,
    check_list,
    check_needs,
    check_rooms,
    compiled_objects,
    extend_list,
)


def compile_c(path, code, *flags):
    command = ["cc", "-fPIC", "-x", "c", "-", "-x", "none", "-o", path, *flags]
    subprocess.run(command, input=code, text=True, check=True)
    return path


def test_a_room_may_use_only_earlier_rooms(tmp_path):
    user = compile_c(tmp_path / "a.o", "int table(void); int use(void) { return table(); }", "-c")
    home = compile_c(tmp_path / "b.o", "int table(void) { return 1; }", "-c")

    def faults(folder):
        return list(check_rooms([(Path(folder, "a.c"), user), (Path("src/ops/b.c"), home)]))

    assert faults("cli") == faults("src/cpu") == faults("src/ops/inner") == []
    assert faults("src/graph") == ["src/graph/a.c uses table from ops, which is a later room"]
    assert "add attic to ROOMS" in faults("src/attic")[0]


def test_the_builds_objects_are_found(build_dir):
    objects = dict(compiled_objects(build_dir))
    assert objects[Path("src/base/pool.c")].is_file()
    assert objects[Path("cli/main.c")].is_file()


def test_exports_match_the_headers(tmp_path):
    library = compile_c(tmp_path / "lib.so", "void good(void) {} void leak(void) {}", "-shared")
    header = tmp_path / "api.h"
    header.write_text("TENON_API void good(void);\nTENON_API const char *\nabsent(void);\n")
    leaked, absent = check_exports([library], [header])
    assert "exports leak" in leaked
    assert "absent is declared" in absent


def test_a_listed_symbol_cannot_vanish_or_move(tmp_path):
    library = compile_c(tmp_path / "a.so", "void kept(void) {} void moved(void) {}", "-shared")
    listing = tmp_path / "list.txt"
    listing.write_text("a.so kept\na.so lost\nb.so moved\n")
    lost, moved, new = check_list([library], listing)
    assert lost.startswith("a.so lost is gone")
    assert moved.startswith("b.so moved is gone")
    assert new.startswith("a.so moved is new")
    extend_list([library], listing)
    assert list(check_list([library], listing)) == [lost, moved]


def test_only_the_c_library_may_be_needed(tmp_path):
    flags = "-shared", "-Wl,--no-as-needed", "-lm", "-lcmocka"
    (fault,) = check_needs(compile_c(tmp_path / "lib.so", "int x;", *flags))
    assert "needs libcmocka" in fault
