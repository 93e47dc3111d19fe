#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    mcp_audit::fuzzing::load_file(data);
});
