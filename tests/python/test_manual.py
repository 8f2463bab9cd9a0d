"""The manual's commands run and print what it shows, and what it names exists. manual.py says how to mark a block."""

import doctest
import re
import shutil
import subprocess
import textwrap
from urllib.parse import unquote

import pytest
import typer
from forked_shell import Shell, split
from jumar._cli.app import app
from manual import NEEDS, PAGES, ROOT, page_at

JUMAR = typer.main.get_command(app)
OTHER_OPTIONS = {"--cce-auto-sync", "--fit", "--help"}
OUR_FOLDERS = ("benchmarks/", "calibration/", "docs/", "include/", "python/", "scripts/", "src/", "tests/")
AS_FILES = {"python": "python block.py", "jir": "jumar compile -o out block.jir"}
# What an assistant would put in a skill's commands.
PLACEHOLDERS = {
    "CASES": "examples/scale_add/model.json",
    "KERNELS": "examples/golden/kernels",
    "MODEL": "examples/scale_add/model.py",
    "NAME": "scale",
    "OUTPUT_DIR": "examples/scale_add",
    "RECORDING_SCRIPT": "examples/golden/record.py",
    "REMOTE": "shared",
    "SCRIPT": "examples/add.py",
    "TASK_FOLDER": "examples/add_rms_norm",
}


def each(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


def runnable(page):
    return [block for block in page.blocks if not block.needs and (block.commands or block.language in AS_FILES)]


def options_of(command):
    return {name: option for option in command.params for name in (*option.opts, *option.secondary_opts)}


def all_options(command=JUMAR):
    return set(options_of(command)).union(*map(all_options, getattr(command, "commands", {}).values()))


def unknown_to_jumar(arguments):
    """The first subcommand or option that does not exist, if there is one."""
    command, words = JUMAR, iter(arguments)
    for word in words:
        if word.startswith("-") and word not in ("-", "--help"):
            if word not in options_of(command):
                return word
            if not options_of(command)[word].is_flag:
                next(words, None)
        elif hasattr(command, "commands") and word.islower() and word != "--help":
            if word not in command.commands:
                return word
            command = command.commands[word]
        elif command.context_settings.get("allow_interspersed_args") is False:
            break  # the rest is the script's
    return None


@each(filter(runnable, PAGES))
def test_the_commands_run_and_print_what_is_shown(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shell = Shell(tmp_path)
    for block in runnable(page):
        assert "://" not in block.text, "a block that names an address is marked `needs=server`"
        commands = block.commands
        if block.language in AS_FILES:
            *_, file = AS_FILES[block.language].split()
            (shell.folder / file).write_text(block.text, encoding="utf-8")
            commands = [(AS_FILES[block.language], "")]
        for line, shown in commands:
            status, printed = shell.run(re.sub(r"\S+", lambda word: PLACEHOLDERS.get(word[0], word[0]), line))
            assert status == int(block.status), f"$ {line}\n{printed}"
            printed = printed.replace(f"{tmp_path}/", "")
            if shown and not doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS):
                assert printed == shown, line


@each(PAGES)
def test_what_is_not_run_names_only_commands_and_options_that_exist(page, pytestconfig):
    assert {block.needs for block in page.blocks} <= {None, *NEEDS}
    lines = [line for block in page.blocks for line, _ in block.commands]
    lines += [span for span in page.code_spans if re.match(r"(jumar|make|pytest) |--\w", span)]
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    targets += [f"fuzz-{path.stem}" for path in ROOT.glob("tests/fuzz/*.cpp")]
    for line in lines:
        program, *arguments = split(line)[1] or [""]
        if program == "jumar":
            assert unknown_to_jumar(arguments) is None, line
        elif program == "make":
            assert arguments[0] in targets, line
        elif program.startswith("--") and not program.startswith("--jumar"):
            assert program.partition("=")[0] in all_options() | OTHER_OPTIONS, line
        for option in re.findall(r"--jumar(?:-\w+)*", line):
            pytestconfig.getoption(option)
    for block in page.blocks:
        if block.language == "python":
            compile(textwrap.dedent(block.text), page.name, "exec")


def test_a_wrong_subcommand_or_option_is_noticed():
    assert unknown_to_jumar(["golden", "replay", "kernels"]) == "replay"
    assert unknown_to_jumar(["run", "--soc", "A3", "--hazard", "warn", "add.py"]) == "--hazard"
    assert unknown_to_jumar(["design", "task", "--chek"]) == "--chek"
    assert unknown_to_jumar(["run", "add.py", "--n", "4096"]) is None


@each(PAGES)
def test_links_and_paths_lead_somewhere(page):
    for link in page.links:
        if "://" not in link:
            file, _, anchor = unquote(link).partition("#")
            target = page.path.parent / file if file else page.path
            assert target.exists(), link
            assert not anchor or anchor in page_at(target).anchors, link
    for path in page.code_spans:
        if path.startswith(OUR_FOLDERS) and re.fullmatch(r"[\w./*-]+", path):
            assert any(ROOT.glob(path.rstrip("/"))), path


def test_the_readme_links_every_page():
    assert {page.name for page in PAGES if page.name.startswith("docs/")} <= set(page_at("README.md").links)


def test_the_chinese_readme_has_the_same_commands_links_and_figures():
    def facts(page):
        commands = [(split(line), shown) for block in page.blocks for line, shown in block.commands]
        links = [link for link in page.links if not link.startswith("README")]
        return commands, sorted(links), set(re.findall(r"\d+(?:\.\d+)?", page.text))

    assert facts(page_at("README.zh.md")) == facts(page_at("README.md"))


@each(page for page in PAGES if page.name.startswith("skills/"))
def test_a_skill_is_named_after_its_folder(page):
    assert page.text.startswith(f"---\nname: {page.path.parent.name}\ndescription: ")


def test_the_pass_that_the_manual_adds_compiles():
    (source,) = [it.text for it in page_at("docs/extending.md").blocks if it.language == "cpp" and not it.needs]
    command = ["c++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "src", "-x", "c++", "-"]
    subprocess.run(command, input=source, text=True, check=True)
