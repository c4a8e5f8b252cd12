"""Does file operations that its seed chooses, and prints what came of each, as JSON."""

import errno
import json
import os
import random
import shutil
import sys

seed, root = globals().get("input") or (int(sys.argv[1]), ".")
os.chdir(root)
chosen = random.Random(seed)
PATHS = ["a", "b", "d", "e", "d/a", "d/e", "e/a", "d/e/b"]
files = []


def path():
    return chosen.choice(PATHS)


def opened():
    mode = chosen.choice(["rb", "wb", "wb", "ab", "r+b", "w+b", "a+b", "xb"])
    files.append(open(path(), mode, buffering=0))  # noqa: SIM115


def on_a_file(work):
    return lambda: work(chosen.choice(files)) if files else None


def described(name):
    return "folder" if os.path.isdir(name) else os.path.getsize(name)


def when_closed(work):
    def closing_first():
        while files:
            files.pop().close()
        return work()

    return closing_first


OPERATIONS = [
    opened,
    opened,
    opened,
    on_a_file(lambda file: file.write(chosen.randbytes(chosen.randrange(9)))),
    on_a_file(lambda file: file.write(b"xyz")),
    on_a_file(lambda file: file.read(chosen.randrange(12)).hex()),
    on_a_file(lambda file: file.seek(chosen.randrange(12))),
    on_a_file(lambda file: file.seek(0, os.SEEK_END)),
    on_a_file(lambda file: file.truncate(chosen.randrange(8))),
    on_a_file(lambda file: (files.remove(file), file.close())[1]),
    lambda: os.mkdir(path()),
    lambda: os.rmdir(path()),
    lambda: os.remove(path()),
    lambda: os.replace(path(), path()),
    lambda: sorted(os.listdir(chosen.choice([".", "d", "e", "a"]))),
    lambda: described(path()),
    when_closed(lambda: shutil.copyfile(path(), path())),
]

trace = []
for _ in range(150):
    operation = chosen.randrange(len(OPERATIONS))
    try:
        trace.append([operation, OPERATIONS[operation]()])
    except OSError as error:
        # Where several things are wrong, systems differ in which they name.
        is_rename = operation == 13
        trace.append([operation, "fails" if is_rename else errno.errorcode.get(error.errno)])
when_closed(lambda: None)()
for folder, _, names in sorted(os.walk(".")):
    for name in sorted(names):
        with open(f"{folder}/{name}", "rb") as file:
            trace.append([file.name, file.read().hex()])
print(json.dumps(trace))
