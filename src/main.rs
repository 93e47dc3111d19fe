/// A call is mostly small JSON values made and dropped, which the system's allocators are slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The allocator reserves a gigabyte at a time. Where `ulimit` refuses that, it wastes a quarter of what is allowed.
const RESERVED_KIB: std::ffi::c_long = 32 << 10;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, RESERVED_KIB);
    mcp_audit::run_cli()
}
