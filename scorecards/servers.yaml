# Real servers that start without an account or a network. README.md says how the results are made.
# `--with mcp==…` holds a server written for Python SDK 1.x, whose package sets no upper bound, on that SDK.
title: MCP servers that run offline
servers:
  # npm
  - name: everything
    server: npx -y @modelcontextprotocol/server-everything@2026.8.31 stdio
    homepage: https://modelcontextprotocol.io
  - name: filesystem
    server: npx -y @modelcontextprotocol/server-filesystem@2026.8.31 {{fixture}}
    homepage: https://modelcontextprotocol.io
  - name: memory
    server: npx -y @modelcontextprotocol/server-memory@2026.8.31
    homepage: https://modelcontextprotocol.io
    env: {MEMORY_FILE_PATH: "{{fixture}}/memory.jsonl"}
  - name: sequential-thinking
    server: npx -y @modelcontextprotocol/server-sequential-thinking@2026.8.31
    homepage: https://modelcontextprotocol.io
  - name: scenario-modeler
    server: npx -y @modelcontextprotocol/server-scenario-modeler@2.0.3 --stdio
  - name: budget-allocator
    server: npx -y @modelcontextprotocol/server-budget-allocator@2.0.3 --stdio
  - name: excel-negokaz
    server: npx -y @negokaz/excel-mcp-server@0.12.0
  - name: memory-bank
    server: npx -y @allpepper/memory-bank-mcp@0.2.2
    homepage: https://github.com/alioshr/memory-bank-mcp
    env: {MEMORY_BANK_ROOT: "{{fixture}}"}
  - name: taskmanager
    server: npx -y @kazuph/mcp-taskmanager@1.1.1
    env: {TASK_MANAGER_FILE_PATH: "{{fixture}}/task-list.json"}
  - name: knowledge-graph
    server: npx -y @itseasy21/mcp-knowledge-graph@1.0.7
    homepage: https://github.com/itseasy21/mcp-knowledge-graph
    env: {MEMORY_FILE_PATH: "{{fixture}}/memory.jsonl"}
  - name: time-mcp
    server: npx -y time-mcp@1.0.6
  - name: sequentialthinking-tools
    server: npx -y mcp-sequentialthinking-tools@0.0.3
  - name: memory-libsql
    server: npx -y mcp-memory-libsql@0.0.17
    env: {LIBSQL_URL: "file:{{fixture}}/memory.db"}
  - name: drawio-mcp
    server: npx -y drawio-mcp@1.6.0
  - name: workos-docs
    server: npx -y @workos/mcp-docs-server@0.2.0
  - name: filesystem-agent-infra
    server: npx -y @agent-infra/mcp-server-filesystem@1.2.29 --allowed-directories {{fixture}}

  # PyPI
  - name: time
    server: uvx mcp-server-time==2026.10.19 --local-timezone UTC
    homepage: https://github.com/modelcontextprotocol/servers/tree/main/src/time
  - name: git
    server: uvx mcp-server-git==2026.10.19 --repository {{fixture}}
    homepage: https://github.com/modelcontextprotocol/servers/tree/main/src/git
  - name: sqlite
    server: uvx --with mcp==1.30.0 mcp-server-sqlite==2025.4.25 --db-path {{fixture}}/db.sqlite
  - name: math
    server: uvx --with mcp==1.30.0 mcp-server-math==0.1.0
    homepage: https://github.com/jiaxinzhang18/mcp-server-math
  - name: calculator
    server: uvx mcp-server-calculator==0.2.1
    homepage: https://github.com/githejie/mcp-server-calculator
  - name: duckdb
    server: uvx --with mcp==1.30.0 mcp-server-duckdb==1.1.0 --db-path {{fixture}}/data.duckdb
    homepage: https://github.com/ktanaka101/mcp-server-duckdb
  - name: motherduck
    server: uvx mcp-server-motherduck==1.1.0 --db-path {{fixture}}/data.duckdb --read-write
  - name: alchemy
    server: uvx mcp-alchemy==2026.10.15.202659
    homepage: https://github.com/runekaagaard/mcp-alchemy
    env: {DB_URL: "sqlite:///{{fixture}}/store.db"}
  - name: sequential-thinking-arben-adm
    server: uvx mcp-sequential-thinking==0.7.0
    homepage: https://github.com/arben-adm/mcp-sequential-thinking
  - name: random-number
    server: uvx random-number-mcp==0.1.3
    homepage: https://github.com/zazencodes/random-number-mcp
  - name: unit-converter
    server: uvx unit-converter-mcp==0.1.2
    homepage: https://github.com/zazencodes/unit-converter-mcp
  - name: dice-roller
    server: uvx --with mcp==1.30.0 mcp-dice-roller==0.1.0
    homepage: https://github.com/vandewilly/mcp-dice-roller
  - name: multidim
    server: uvx multidim-mcp==0.2.0
    homepage: https://github.com/Cherridsaid/multidim-mcp
  - name: chess
    server: uvx --with mcp==1.30.0 mcp-chess==0.1.9
  - name: think
    server: uvx --with mcp==1.30.0 think-mcp==0.1.16
    homepage: https://github.com/Rai220/think-mcp
