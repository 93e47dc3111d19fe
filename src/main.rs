fn main() -> std::process::ExitCode {
    mcp_audit::run_cli()
}
