"""Reads and files GitHub issues, with a token that the plugin never sees."""

import re
from typing import Annotated, Any, Literal, TypedDict

from turnbox import Plugin, config, failure, http, store

plugin = Plugin("github-issues", "0.1.0", secrets=["github"])

#: `api_url` is for GitHub Enterprise Server.
READING = ["GET api.github.com/repos", "GET {{config:api_url}}/repos"]
FILING = ["POST api.github.com/repos/*/issues", "POST {{config:api_url}}/repos/*/issues"]
CODES = {400: "bad_request", 404: "not_found", 410: "not_found", 422: "bad_request"}
MAX_PAGES = 20

Repository = Annotated[str, "As OWNER/NAME."]


class Issue(TypedDict):
    number: int
    title: str
    state: str
    labels: list[str]
    url: str


class Listing(TypedDict):
    issues: list[Issue]
    has_more: Annotated[bool, "Whether others were left out."]


def request(method: str, repository: str, **options: Any) -> http.Response:
    if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", repository, re.ASCII):
        raise failure("bad_request", f"`{repository}` is no repository. Write it as OWNER/NAME.")
    base = config.get("api_url", "https://api.github.com").rstrip("/")
    headers = {"Authorization": "Bearer {{secret:github}}", "Accept": "application/vnd.github+json"}
    response = http.fetch(f"{base}/repos/{repository}/issues", method, headers=headers, **options)
    if not response.ok:
        message = f"GitHub answered {response.status} for {repository}: {response.text()[:300]}"
        raise failure(CODES.get(response.status, "unavailable"), message)
    return response


def brief(issue: Any) -> Issue:
    return {
        "number": issue["number"],
        "title": issue["title"],
        "state": issue["state"],
        "labels": [label["name"] for label in issue["labels"]],
        "url": issue["html_url"],
    }


def listed(repository: str, limit: int, after: int = 0, **query: object) -> Listing:
    """The newest first, down to the number `after`."""
    issues: list[Issue] = []
    for page in range(1, MAX_PAGES + 1):
        response = request("GET", repository, query=query | {"per_page": 100, "page": page})
        newer = [each for each in response.json() if each["number"] > after]
        # GitHub lists pull requests among them.
        issues += [brief(each) for each in newer if "pull_request" not in each]
        has_next = 'rel="next"' in response.headers.get("link", "")
        has_more = has_next and len(newer) == len(response.json())
        if not has_more or len(issues) >= limit:
            break
    return {"issues": issues[:limit], "has_more": has_more or len(issues) > limit}


@plugin.tool(hosts=READING)
def github_issues(
    repository: Repository,
    state: Literal["open", "closed", "all"] = "open",
    label: str | None = None,
    limit: Annotated[int, {"minimum": 1, "maximum": 1000}] = 30,
) -> Listing:
    """Lists a repository's issues, the newest first."""
    return listed(repository, limit, state=state, labels=label)


@plugin.tool(hosts=READING)
def github_new_issues(repository: Repository) -> Listing:
    """Lists the open issues that have been filed since you last called this, up to the newest 1,000."""
    key = repository.lower()
    listing = listed(repository, 1000, after=store.get(key, 0))
    if listing["issues"]:
        store.set(key, max(issue["number"] for issue in listing["issues"]))
    return listing


@plugin.tool(hosts=FILING)
def github_file_issue(
    repository: Repository, title: str, body: str = "", labels: list[str] | None = None
) -> Issue:
    """Files an issue. Its body is Markdown."""
    issue = {"title": title, "body": body, "labels": labels or []}
    return brief(request("POST", repository, json=issue).json())


Tools = plugin.exports()
