- name: a check changes nothing
  files: &files
    a.go: "package a\n"
    b/b.go: "package b\r\nvar  x=1\r\n"
    c.go: "package c\nfunc {\n"
  tool: go_check
  access: read-only
  output: &report
    checked: 3
    unformatted: [b/b.go]
    faults: [{ path: c.go, line: 2, message: "expected 'IDENT', found '{'" }]

- name: only what parses is formatted
  files: *files
  tool: go_format
  output: *report
  leaves:
    b/b.go: "package b\n\nvar x = 1\n"
    c.go: "package c\nfunc {\n"

- name: formatting is a write
  files: *files
  tool: go_format
  access: read-only
  error: permission_denied
