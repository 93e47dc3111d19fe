/// A call is mostly small JSON values made and dropped, which the system's allocators are slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Run by the loader, since the standard library allocates before `main`.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static TUNE_ALLOCATOR: extern "C" fn() = {
    use mimalloc::sys::{mi_option_arena_max_object_size, mi_option_arena_reserve};

    /// The default is a gigabyte at a time. Where `ulimit` refuses that, half of what is allowed lies idle.
    const RESERVED_KIB: std::ffi::c_long = 32 << 10;
    /// A larger block goes back to the system when it is freed. Kept for reuse, long replies take twice their size.
    const LARGEST_KEPT_KIB: std::ffi::c_long = 8 << 10;

    extern "C" fn tune() {
        mimalloc::option_set(mi_option_arena_reserve, RESERVED_KIB);
        mimalloc::option_set(mi_option_arena_max_object_size, LARGEST_KEPT_KIB);
    }
    tune
};

fn main() -> std::process::ExitCode {
    mcp_audit::run_cli()
}
