# `turnbox plugin test` runs each of these in the real host, in a workspace of its own.
- name: words are counted
  files:
    a.txt: one two three
  tool: my_plugin_count
  input: { path: a.txt }
  output: { words: 3 }

- name: a missing file is named
  tool: my_plugin_count
  input: { path: none.txt }
  error: not_found
  says: none.txt
