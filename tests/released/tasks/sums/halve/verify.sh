grep -q divide "$MCP_MESSAGES"
