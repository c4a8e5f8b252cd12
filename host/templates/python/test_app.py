"""`python3 -m unittest` runs this. `turnbox plugin test` runs cases.yaml in the real host."""

import unittest

import app
from turnbox import testing


class Counting(unittest.TestCase):
    def test_words_are_counted(self):
        with testing.Host({"a.txt": "one two\nthree"}):
            self.assertEqual(app.my_plugin_count("a.txt"), {"words": 3})
