"""Runs CPython's tests of the module that `input` names. The workspace holds the package `test`."""

import errno
import importlib
import os
import sys
import types
import unittest

from test import support

# Without these, whole modules would be passed over for the sake of a few of their tests.
support.has_socket_support = input.startswith(("asyncio", "contextlib"))
support.has_no_debug_ranges = lambda: False
sys.modules["_testlimitedcapi"] = types.SimpleNamespace() if input == "bytes" else None
sys.modules["test.support.i18n_helper"] = types.SimpleNamespace(
    TestTranslationsBase=unittest.skip("needs a subprocess")(
        type("Base", (unittest.TestCase,), {})
    ),
    update_translation_snapshots=None,
)
# The tests that take gigabytes, or minutes.
support.use_resources = []


def chmod(path, mode, *, plain=os.chmod, **options):
    """Some tests lock a folder as they are set up. Refusing that would fail all that follow."""
    try:
        plain(path, mode, **options)
    except OSError as error:
        if error.errno != errno.EINVAL or not os.path.isdir(path):
            raise


os.chmod = chmod
os.mkdir(f"in-{input}")
os.chdir(f"in-{input}")

result = unittest.TestResult()
module = importlib.import_module(f"test.test_{input}")
# These wait for another thread, which would be for ever.
vars(module).pop("RunCoroutineThreadsafeTests", None)
unittest.defaultTestLoader.loadTestsFromModule(module).run(result)

failed = {}
for test, why in result.errors + result.failures:
    name = getattr(test, "test_case", test).id().removeprefix("test.")
    own = name if name.startswith(f"test_{input}.") else f"test_{input}.{name}"
    failed[own] = why.strip().splitlines()[-1][:200]
skipped = len({getattr(test, "test_case", test).id() for test, _ in result.skipped})
summary = {
    "passed": max(result.testsRun - skipped - len(failed), 0),
    "skipped": skipped,
    "failed": failed,
}
summary
