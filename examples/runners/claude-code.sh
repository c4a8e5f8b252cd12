#!/bin/sh
# Takes an agent's turns with Claude Code, which has turnbox's tools and none of its own.
# Arguments go to `claude`:  runner: [~/runners/claude-code.sh, --model, opus]

# Claude Code expands these itself, which keeps the token off its command line.
# shellcheck disable=SC2016
servers='{"mcpServers": {"turnbox": {
    "type": "http", "url": "${TURNBOX_MCP_URL}", "headers": {"Authorization": "Bearer ${TURNBOX_MCP_TOKEN}"}
}}}'

ENABLE_TOOL_SEARCH=false exec claude --print --no-session-persistence \
    --mcp-config "$servers" --strict-mcp-config \
    --tools "" --allowedTools mcp__turnbox --permission-mode dontAsk "$@"
