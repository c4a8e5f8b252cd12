#!/bin/sh
# Takes an agent's turns with Codex, which has turnbox's tools, and no shell or web search of its own.
# Its `apply_patch` cannot be turned off, and the read-only sandbox keeps that from writing.
# Arguments go to `codex exec`:  runner: [~/runners/codex.sh, --model, NAME]

# The user's config.toml is not read, since it may name other servers. The login still holds.
exec codex exec --ignore-user-config --ephemeral --skip-git-repo-check --sandbox read-only \
    --disable shell_tool --disable view_image --disable apps --disable plugins --disable multi_agent \
    --disable browser_use --disable computer_use --disable image_generation --disable goals \
    -c web_search=disabled \
    -c "mcp_servers.turnbox.url='$TURNBOX_MCP_URL'" \
    -c mcp_servers.turnbox.bearer_token_env_var=TURNBOX_MCP_TOKEN \
    -c mcp_servers.turnbox.required=true \
    -c mcp_servers.turnbox.tool_timeout_sec=3600 \
    -c mcp_servers.turnbox.default_tools_approval_mode=approve "$@" -
