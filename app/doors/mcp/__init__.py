"""The MCP door: the registry as tools, on stdio and at `/mcp`."""
