- name: pull requests are not issues
  tool: github_issues
  input: { repository: octo/demo, label: "bug & more" }
  http:
    - request: GET https://api.github.com/repos/octo/demo/issues?state=open&labels=bug+%26+more&per_page=100&page=1
      headers: { authorization: Bearer test-github }
      response:
        - { number: 2, pull_request: {} }
        - { number: 1, title: One, state: open, labels: [{ name: bug }], html_url: u }
  output: { issues: [{ number: 1, title: One, state: open, labels: [bug], url: u }], has_more: false }

- name: an issue is filed
  tool: github_file_issue
  input: { repository: octo/demo, title: Two }
  http:
    - request: POST https://api.github.com/repos/octo/demo/issues
      body: { title: Two, body: "", labels: [] }
      status: 201
      response: { number: 3, title: Two, state: open, labels: [], html_url: u }
  output: { number: 3, title: Two, state: open, labels: [], url: u }

- name: a repository's name stays a name
  tool: github_issues
  input: { repository: octo/.. }
  error: bad_request
