"""Calls a plugin's tools natively, against the stand-in for the host."""

import unittest

import worker
from turnbox import Err, http, run_action, testing, workspace


class StandIn(unittest.TestCase):
    def test_it_has_settings_a_store_a_server_and_actions(self):
        def respond(request):
            return http.Response(201, {}, b'{"name": "%s"}' % request.headers["x-key"].encode())

        actions = {"double": lambda given: [given, given]}
        with testing.Host(config={"greeting": "hi"}, respond=respond, actions=actions) as host:
            self.assertEqual([worker.count(), worker.count()], [[1, "hi"], [2, "hi"]])
            self.assertEqual(host.store, {"count": 2})
            self.assertEqual(worker.fetch("https://a.example"), [201, "{{secret:key}}"])
            self.assertEqual(run_action("double", 7), [7, 7])
            self.assertRaisesRegex(Err, "unsupported_capability", worker.command, "true")

    def test_its_workspace_is_the_current_folder(self):
        with testing.Host({"a/b.txt": "one\nTODO", "c.bin": b"\xff"}):
            workspace.write("d.txt", "two")
            with open("d.txt") as file:
                self.assertEqual(file.read(), "two")
            self.assertEqual(workspace.glob("**/*.txt", exclude=["d.*"]), ["a/b.txt"])
            self.assertEqual([it.is_folder for it in workspace.list()], [True, False, False])
            hits = workspace.search(workspace.Query("todo", case_sensitive=False))
            self.assertEqual(hits, [workspace.Hit("a/b.txt", 2, "TODO")])
            codes = [it.value.code for it in workspace.read_many(["c.bin", "none"])]
            self.assertEqual(codes, ["binary_file", "not_found"])
