fn main() {
    // Cargo does not otherwise notice a file added to a folder that is compiled in.
    println!("cargo::rerun-if-changed=corpus/meanings");
    println!("cargo::rerun-if-changed=corpus/samples/repository");
    // cargo-fuzz sets it.
    println!("cargo::rustc-check-cfg=cfg(fuzzing)");
    // Windows gives the main thread 1 MiB of stack, which an audit can overflow. Elsewhere it gets 8.
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|toolchain| toolchain == "msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:{}", 8 << 20);
    }
}
